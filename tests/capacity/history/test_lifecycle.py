"""From upload to expiry."""

from datetime import timedelta

from django.utils import timezone

from capacity.history import compaction, days, tasks
from capacity.history.chart import recent_chart
from capacity.history.models import Segment, Series, Summary, Upload
from capacity.history.reading import use_between
from capacity.protocol import Batch
from capacity.units import DAY, HOUR, MIB
from tests.support.fake_node import ago, minutes
from tests.support.pipeline import advise_everything, give_history, steady_history, summarise_everything


def peak_mib(owner, seconds):
    return max(filter(None, recent_chart(owner, seconds).columns["memory_peak_bytes"])) / MIB


def stored():
    return [(each.day, bytes(each.digest), bytes(each.chart)) for each in Summary.objects.order_by("day")]


def test_a_five_second_peak_shows_in_every_range_at_every_stage(node, settings):
    task = node.start("api", started_at=ago(3 * DAY))
    node.send(task, minutes(ago(3 * DAY), 1, memory=777 * MIB, seconds=5) + minutes(ago(3 * DAY) + 60, 100))
    workload = node.workload(task)

    def expire():
        settings.RAW_DAYS = 1
        tasks.expire()
        assert not Segment.objects.exists()

    for stage in (lambda: None, compaction.compact_round, advise_everything, expire):
        stage()
        assert [peak_mib(workload, count * DAY) for count in (4, 30, 400)] == [777] * 3
    assert workload.recommendation.memory_peak_bytes == 777 * MIB


def test_charts_join_summaries_with_the_last_minutes(node):
    task = node.start("api")
    workload = node.workload(task)
    give_history(workload, steady_history(3))
    node.send(task, minutes(ago(120), 2, memory=300 * MIB))
    assert (peak_mib(workload, 900), peak_mib(workload, 7 * DAY)) == (300, 300)
    assert use_between(workload, ago(7 * DAY), ago(-60), HOUR).seconds.sum() == 3 * DAY + 120


def test_a_chart_leaves_gaps_open_and_marks_starts_and_kills(node):
    start = ago(3000)
    task = node.start("api", started_at=start)
    node.send(task, minutes(start, 2, seconds=5) + minutes(start + 60, 2) + minutes(start + 240, 1, oom_kills=1))
    chart = recent_chart(node.workload(task), HOUR)
    drawn = {time - start: cores for time, cores in zip(chart.time, chart.columns["cpu_cores"], strict=True)}
    assert drawn == {0: 0.5, 5: 0.5, 10: None, 60: 0.5, 120: 0.5, 180: None, 240: 0.5}
    assert (chart.starts, chart.oom_kills) == ([start], [start + 240])


def test_a_coarse_file_has_no_false_gaps(node):
    workload = node.workload(node.start("api"))
    give_history(workload, steady_history(2))
    for seconds in (6 * HOUR, DAY, 7 * DAY):
        assert None not in recent_chart(workload, seconds).columns["cpu_cores"]


def test_a_node_keeps_its_own_totals(node):
    node.report(Batch("k", [], host=minutes(ago(300), 3, memory=900 * MIB)))
    assert peak_mib(node.row, HOUR) == 900
    summarise_everything()
    assert peak_mib(node.row, 30 * DAY) == 900


def test_late_and_reordered_batches_give_the_same_bytes(node):
    task = node.start("api")
    early, late = minutes(ago(DAY + 3000), 20), minutes(ago(DAY + 1800), 20, memory=200 * MIB)
    node.send(task, early + late)
    summarise_everything()
    at_once = stored()
    Series.objects.all().delete()
    for samples in (late, early, late):
        node.send(task, samples)
        summarise_everything()
    assert stored() == at_once


def test_compaction_waits_until_an_upload_is_old_enough(node):
    node.send(node.start("api"), minutes(ago(60), 1))
    tasks.compact()
    assert Upload.objects.exists()
    Upload.objects.update(received_at=timezone.now() - timedelta(minutes=6))
    tasks.compact()
    assert (Upload.objects.count(), Segment.objects.count()) == (0, 1)


def test_a_new_workload_a_new_peak_or_a_kill_is_summarised_at_once_and_the_rest_within_the_hour(node):
    task = node.start("api")
    node.send(task, minutes(ago(600), 1))
    summarise_everything()

    def wait_after(samples):
        node.send(task, samples)
        compaction.compact_round()
        return (Segment.objects.latest("id").due_at - timezone.now()).total_seconds()

    assert wait_after(minutes(ago(560), 1, memory=50 * MIB)) < 0
    Series.objects.update(created_at=timezone.now() - timedelta(hours=2))
    assert wait_after(minutes(ago(500), 1, memory=200 * MIB)) < 0
    assert wait_after(minutes(ago(400), 1, oom_kills=1)) < 0
    assert -2 < wait_after(minutes(ago(300), 1)) < HOUR


def test_a_summariser_that_is_overtaken_starts_again(node, monkeypatch):
    task = node.start("api")
    workload = node.workload(task)
    node.send(task, minutes(ago(2 * HOUR), 10))
    compaction.compact_round()
    rebuild = days._rebuild

    def overtaken(*arguments):
        monkeypatch.undo()
        rebuilt = rebuild(*arguments)
        give_history(workload, steady_history(1))
        return rebuilt

    monkeypatch.setattr(days, "_rebuild", overtaken)
    summarise_everything()
    assert use_between(workload, ago(7 * DAY), ago(0), HOUR).seconds.sum() == DAY + 600


def test_retention_follows_its_settings(node, settings):
    workload = node.workload(node.start("api"))
    give_history(workload, steady_history(30, ended_ago=0))
    today = ago(0) // DAY
    assert today - Segment.objects.earliest("day").day == 15
    settings.RAW_DAYS, settings.HISTORY_DAYS = 2, 20
    tasks.expire()
    assert (today - Segment.objects.earliest("day").day, today - Summary.objects.earliest("day").day) == (2, 20)


def test_late_samples_for_a_sealed_day_add_to_it_and_a_repeat_does_not(node):
    workload = node.workload(node.start("api"))
    give_history(workload, steady_history(1, memory=900 * MIB, ended_ago=20 * DAY))
    late = steady_history(1, ended_ago=20 * DAY, key="other")
    give_history(workload, late)
    once = stored()
    give_history(workload, late)
    assert stored() == once
    assert (peak_mib(workload, 30 * DAY), workload.recommendation.memory_peak_bytes) == (900, 900 * MIB)
