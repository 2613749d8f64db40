import resource
from itertools import pairwise

import psutil
import pytest

from capacity.protocol import Sample
from capacity.units import MIB
from enforcement.agent import processes
from enforcement.agent.census import Census
from tests.enforcement.agent.machine import FakeCgroup

PEAK = {1: "max_usage_in_bytes", 2: "peak"}


def burn(cgroup, cores):
    return lambda: cgroup.set(cpu=cgroup.values["cpu"] + cores)


def peak(samples):
    return max(sample.memory_peak_bytes or 0 for sample in samples) / MIB


def cpu_seconds(samples):
    return sum((sample.cpu_cores or 0) * sample.seconds for sample in samples)


def kills(samples):
    return sum(sample.oom_kills or 0 for sample in samples)


def assert_in_order(samples):
    assert len(samples) > 1
    assert all(one.time + one.seconds <= other.time for one, other in pairwise(samples))


@pytest.fixture
def web(machine):
    cgroup = machine.task()
    machine.start_agent("apps/*")
    return cgroup


def test_samples_are_short_for_ten_minutes_and_then_a_minute(machine, web):
    machine.run(800)
    started_at, samples = machine.running()["apps/web"].started_at, machine.samples()[1:-1]
    assert {sample.seconds for sample in samples if sample.time < started_at + 599} == {5}
    assert {(sample.seconds, sample.time % 60) for sample in samples if sample.time > started_at + 665} == {(60, 0)}
    assert_in_order(samples)


def test_a_sample_holds_means_peaks_and_ratios(machine):
    machine.uptime += -machine.uptime % 5
    web = machine.task(anon=80, shmem=20, cache=900)
    machine.start_agent("apps/*")
    machine.run(4, burn(web, 0.25))
    web.set(anon=140, periods=50, throttled=20, stall=0.5)
    machine.run(1, burn(web, 1))
    (sample,) = machine.samples()
    assert sample[1:9] == (5, 0.4, 1, 110 * MIB, 160 * MIB, 160 * MIB, 900 * MIB, 0.4)
    assert (sample.memory_pressure_ratio, sample.oom_kills) == (0.1 if machine.version == 2 else None, 0)


def test_a_spike_between_readings_is_caught(machine, web):
    web.set(cache=50)
    machine.run(2)
    web.set(peak=450)
    machine.run(2)
    assert peak(machine.samples()) == 400
    assert machine.tracks()[-1]["lifetime_peak_bytes"] == 450 * MIB
    assert web.values["peak"] * MIB == int(web.file(f"memory.{PEAK[machine.version]}").read_text())


def test_a_peak_that_page_cache_explains_is_no_spike(machine, web):
    for change in ({"cache": 500}, {"cache": 0, "peak": 601}, {"cache": 900}):
        web.set(**change)
        machine.run(2)
    assert peak(machine.samples()) == 100


@pytest.mark.parametrize(("faulted", "expected"), [(0, 100), (50, 150), (900, 600)])
def test_a_spike_is_no_more_than_its_page_faults_brought(machine, faulted, expected):
    web = machine.task(faulted=5000)
    machine.start_agent("apps/*")
    machine.run(2)
    web.set(peak=600, faulted=5000 + faulted)
    machine.run(2)
    assert peak(machine.samples()) == expected


@pytest.mark.parametrize(("has_ended", "cache_before"), [(True, 0), (True, 50), (False, 0)])
def test_the_machines_huge_pages_count_only_where_nothing_else_can_tell(machine, has_ended, cache_before):
    web = machine.task(faulted=100, cache=cache_before, pids=[machine.spawn(), worker := machine.spawn()])
    machine.start_agent("apps/*")
    machine.run(2)
    if has_ended:
        machine.end(worker)
    web.set(peak=600, cache=0)
    machine.count_kills(0, huge_faults=1000)
    machine.run(2)
    is_spike = machine.version == 1 and has_ended and not cache_before
    assert peak(machine.samples()) == pytest.approx(600 if is_spike else 100, abs=5)


def test_page_cache_from_before_the_agent_is_no_spike(machine):
    machine.task(peak=600, faulted=100)
    machine.count_kills(0, huge_faults=1000)
    machine.start_agent("apps/*")
    machine.run(2)
    assert peak(machine.samples()) < 105


def test_mapped_files_are_working_set(machine):
    machine.task(shmem=20, cache=300, mapped=200)
    machine.start_agent("apps/*")
    assert peak(machine.samples()) == 320


def test_memory_that_a_joining_process_left_behind_counts_once(machine):
    web = machine.task(anon=1)
    machine.start_agent("apps/*")
    web.set(pids=[*web.values["pids"], machine.spawn_busy(mebibytes=60)])
    machine.run(6)
    assert 60 * MIB < machine.sampler.running()[0].memory_bytes < 70 * MIB
    web.set(anon=50)
    machine.run(1)
    assert 60 < peak(machine.samples()) < 70


@pytest.mark.parametrize("counter_before", [None, 1000])
def test_cpu_counts_from_the_start_in_a_fresh_or_a_vacant_cgroup(machine, counter_before):
    if counter_before:
        FakeCgroup(machine, "apps/web").set(cpu=counter_before)
    machine.start_agent("apps/*")
    machine.task(pids=[machine.spawn_busy(cpu_seconds=0.6)], cpu=(counter_before or 0) + 0.6)
    machine.run(9)
    assert cpu_seconds(machine.samples()) == pytest.approx(0.6, rel=0.35)


def test_cpu_that_the_task_cannot_have_used_is_unmeasured(machine):
    machine.start_agent("apps/*")
    machine.task(cpu=2)
    machine.run(9)
    assert {sample.cpu_cores for sample in machine.samples()} - {None} == {0}


def test_a_runs_last_second_and_a_job_between_two_scans_count_once_each(machine, web):
    machine.run(2)
    machine.end(web.values["pids"][0])
    web.set(pids=[], anon=0, cpu=1000.5)
    machine.run(9)
    web.set(cpu=1001.25)
    machine.run(9)
    totals = [cpu_seconds(Sample(*each) for each in track["samples"]) for track in machine.tracks()]
    assert totals == pytest.approx([0.5, 0.75], abs=0.001)


def test_a_limit_set_just_after_the_start_is_news_within_seconds(machine, web):
    machine.run(6)
    web.set_limit(512)
    assert sum(news.changed for news in machine.run(5)) == 1
    assert machine.running()["apps/web"].limits.memory_limit_bytes == 512 * MIB


def test_cache_traded_for_memory_under_a_constant_total_is_seen(machine):
    machine.uptime += -machine.uptime % 5
    web = machine.task(anon=100, cache=400)
    machine.start_agent("apps/*")
    for anon in (450, 100):
        web.set(anon=anon, cache=500 - anon)
        machine.run(1, burn(web, 0.1))
    assert peak(machine.samples()) == 450


def test_a_spike_before_the_first_look_is_dated_at_the_start(machine):
    machine.task(peak=700)
    machine.uptime += 100
    machine.start_agent("apps/*")
    first = machine.samples()[0]
    assert (first.time, first.memory_peak_bytes) == (machine.running()["apps/web"].started_at, 700 * MIB)
    assert (first.cpu_cores, first.memory_mean_bytes) == (None, 100 * MIB)


def test_an_old_task_brings_only_a_lifetime_peak(machine):
    machine.task(peak=700, kills=3)
    machine.uptime += 3600
    machine.start_agent("apps/*")
    machine.run(2)
    assert (peak(machine.samples()), kills(machine.samples())) == (100, 0)
    assert machine.tracks()[0]["lifetime_peak_bytes"] == 700 * MIB


def test_replaced_processes_are_a_new_instance_that_inherits_nothing(machine, web):
    web.set(peak=700, kills=1)
    machine.count_kills(1)
    machine.run(2)
    machine.end(web.values["pids"][0])
    web.set(pids=[machine.spawn()])
    assert machine.run(2)[0] == (True, True)
    old, new = machine.tracks()
    assert old["task"]["key"] != new["task"]["key"]
    assert (old["lifetime_peak_bytes"], new["lifetime_peak_bytes"]) == (700 * MIB, None)
    assert {(sample[5], sample[11]) for sample in new["samples"]} == {(100 * MIB, 0)}


def test_an_instance_outlasts_its_first_process_and_the_agent(machine, web):
    task, founder, heir = machine.running()["apps/web"], web.values["pids"][0], machine.spawn()
    web.set(pids=[founder, heir])
    machine.run(6)
    machine.end(founder)
    web.set(pids=[heir])
    machine.run(2)
    machine.tracks()
    web.set(kills=1, peak=300)
    machine.uptime += 5
    machine.start_agent("apps/*")
    machine.run(2)
    assert machine.running()["apps/web"] == task
    assert (kills(machine.samples()), peak(machine.samples())) == (1, 300)
    assert_in_order(machine.samples())


def test_a_task_replaced_just_before_the_agent_died_is_a_new_instance(machine, web, monkeypatch):
    machine.run(6)
    key, replaced_at = machine.running()["apps/web"].key, machine.uptime + 0.2
    machine.uptime += 0.5
    machine.tracks()
    monkeypatch.setattr(processes, "oldest", lambda pids: (replaced_at, min(pids)))
    machine.start_agent("apps/*")
    assert machine.running()["apps/web"].key != key


def test_an_emptied_cgroup_leaves_no_zeros(machine, web):
    machine.run(3)
    web.set(pids=[], anon=0)
    machine.run(20)
    assert machine.running() == {}
    assert {sample.memory_mean_bytes for sample in machine.samples()} == {100 * MIB}


def test_a_counter_reset_is_a_gap(machine):
    web = machine.task()
    machine.start_agent("apps/*")
    machine.run(7, burn(web, 0.5))
    web.set(cpu=2)
    machine.run(7, burn(web, 0.5))
    assert {sample[2:4] for sample in machine.samples()} - {(None, None)} == {(0.5, 0.5)}


def test_a_pause_is_a_gap(machine, web):
    machine.run(7, burn(web, 0.5))
    machine.uptime += 300
    web.set(cpu=5000)
    machine.run(7, burn(web, 0.5))
    assert sum(sample.seconds for sample in machine.samples()) <= 15
    assert max(sample.cpu_peak_cores or 0 for sample in machine.samples()) == 0.5


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("jump", [-3600, -12, 3600])
def test_a_clock_jump_repeats_no_time_and_changes_no_rate(machine, web, jump, restarts):
    machine.run(20, burn(web, 0.5))
    before = len(machine.samples())
    machine.booted_at += jump
    if restarts:
        machine.start_agent("apps/*")
    machine.run(30, burn(web, 0.5))
    samples = machine.samples()
    assert len({sample.time for sample in samples}) == len(samples) > before
    assert {sample.cpu_peak_cores for sample in samples} - {None} == {0.5}


@pytest.mark.parametrize(("skew", "correction"), [(20, 0), (-45, -45), (86400, 86400)])
def test_a_clock_far_from_the_servers_gives_way(machine, web, skew, correction):
    first_second = machine.booted_at + machine.uptime
    machine.run(2)
    machine.clock.hear_server(machine.booted_at + machine.uptime + skew)
    machine.run(2)
    assert machine.samples()[0].time == first_second + correction


def test_a_kill_is_news_and_counts_once(machine, web):
    web.set(kills=2)
    machine.count_kills(2)
    assert [news.changed for news in machine.run(3)] == [True, False, False]
    assert kills(machine.samples()) == 2


def test_a_kill_that_empties_the_cgroup_keeps_its_peak(machine, web):
    machine.end(web.values["pids"][0])
    web.set(kills=1, pids=[], anon=0, peak=256)
    machine.count_kills(1)
    machine.run(9)
    assert (kills(machine.samples()), peak(machine.samples())) == (1, 256)


def test_a_run_between_two_scans_is_reported_once(machine):
    web = FakeCgroup(machine, "apps/web")
    machine.start_agent("apps/*")
    web.set(kills=1, peak=256)
    machine.run(9)
    assert [(sample.oom_kills, sample.memory_peak_bytes) for sample in machine.samples()] == [(1, 256 * MIB)]


@pytest.mark.parametrize(("kills_elsewhere", "expected"), [(0, 1), (1, 0)])
def test_a_vanished_cgroup_is_blamed_only_for_an_unclaimed_kill(machine, kills_elsewhere, expected):
    web, other = machine.task(), machine.task("apps/other")
    web.set_limit(128)
    machine.start_agent("apps/*")
    web.remove()
    other.set(kills=kills_elsewhere)
    machine.count_kills(1)
    machine.run(4)
    assert kills(machine.samples()) == expected


@pytest.mark.parametrize("first_to_die", ["web", "other"])
def test_a_kill_that_comes_while_another_is_counted_hides_neither(machine, monkeypatch, first_to_die):
    web, other = machine.task(), machine.task("apps/other")
    web.set_limit(128)
    machine.start_agent("apps/*")
    deaths = {"web": web.remove, "other": lambda: other.set(kills=1)}
    deaths.pop(first_to_die)()
    machine.count_kills(1)
    # Just after the machine's count is read, or else just before the scan.
    owner, name = (machine.host, "oom_kills") if first_to_die == "web" else (Census, "scan")
    real = getattr(owner, name)

    def with_second_death(argument):
        count = name == "oom_kills" and real(argument)
        if deaths:
            deaths.popitem()[1]()
            machine.count_kills(2)
        return count or real(argument)

    monkeypatch.setattr(owner, name, with_second_death)
    machine.run(4)
    assert kills(machine.samples()) == 1


def test_samples_go_under_the_limit_they_were_taken_with(machine, web):
    machine.run(10)
    web.set_limit(512)
    machine.run(60)
    assert [track["task"]["limits"]["memory_limit_bytes"] for track in machine.tracks()] == [None, 512 * MIB]


def test_tasks_beyond_the_descriptor_limit_are_still_measured(machine):
    pid = machine.spawn()
    for number in range(60):
        FakeCgroup(machine, f"apps/{number}").set(pids=[pid], anon=number + 1)
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (psutil.Process().num_fds() + 100, limits[1]))
    try:
        machine.start_agent("apps/*")
        machine.run(2)
        tracks = machine.tracks()
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert sorted(track["samples"][-1][5] // MIB for track in tracks) == list(range(1, 61))
