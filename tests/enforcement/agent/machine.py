"""A made-up cgroup tree with real processes listed in it, sampled under a clock that the test turns."""

import json
import shutil
import subprocess
import sys

from capacity.protocol import Sample
from capacity.units import MIB
from enforcement.agent.cgroups.layout import find_layout
from enforcement.agent.clock import Clock
from enforcement.agent.discovery import Discovery, parse_glob
from enforcement.agent.host import Host
from enforcement.agent.pages import fault_bytes
from enforcement.agent.recorder import Recorder
from enforcement.agent.sampler import Sampler
from enforcement.agent.spool import Spool

UNLIMITED_V1 = 9223372036854771712


class FakeCgroup:
    """Memory is given in MiB."""

    def __init__(self, machine, path):
        self.machine, self.path = machine, path
        self.values = {"cpu": 0, "anon": 0, "shmem": 0, "cache": 0, "peak": 0, "kills": 0, "pids": []}
        self.values |= {"periods": 0, "throttled": 0, "stall": 0, "mapped": 0, "faulted": None}
        self.folders = {machine.root / mount / path for mount in machine.mounts.values()}
        for folder in self.folders:
            folder.mkdir(parents=True, exist_ok=True)
        self.set()
        if machine.version == 2:
            self.write({"memory.max": "max", "memory.high": "max", "memory.min": 0})
            self.file("memory.peak").chmod(0o444)
        else:
            self.write({"memory.limit_in_bytes": UNLIMITED_V1, "cpu.cfs_quota_us": -1})

    def file(self, name):
        mount = self.machine.mounts.get(name.partition(".")[0])
        return None if mount is None else self.machine.root / mount / self.path / name

    def write(self, contents):
        for name, content in contents.items():
            if file := self.file(name):
                file.touch()
                mode = file.stat().st_mode
                file.chmod(0o644)
                file.write_text(f"{content}\n")
                file.chmod(mode)

    def set(self, **changes):
        values = self.values = self.values | changes
        anon, shmem, cache = (int(values[key] * MIB) for key in ("anon", "shmem", "cache"))
        usage = anon + shmem + cache
        values["peak"] = max(values["peak"], usage / MIB)
        peak, periods = int(values["peak"] * MIB), f"nr_periods {values['periods']}\nnr_throttled {values['throttled']}"
        stat = {"shmem": shmem, "active_file": 0, "inactive_file": cache}
        stat |= {"file_mapped" if self.machine.version == 2 else "mapped_file": values["mapped"] * MIB + shmem}
        if values["faulted"] is not None:
            stat |= {"pgfault": values["faulted"] * MIB // fault_bytes()}
        if self.machine.version == 2:
            stat = {"anon": anon, "file": cache + shmem} | stat
            pressure = f"some avg10=0.00 total={int(values['stall'] * 1e6)}\nfull avg10=0.00 total=0"
            self.write({"memory.current": usage, "memory.peak": peak, "memory.pressure": pressure})
            self.write({"memory.events": f"oom 999\noom_kill {values['kills']}"})
            self.write({"cpu.stat": f"usage_usec {round(values['cpu'] * 1e6)}\n{periods}"})
        else:
            stat = {f"total_{key}": value for key, value in ({"rss": anon, "cache": cache + shmem} | stat).items()}
            self.write({"memory.usage_in_bytes": usage, "memory.max_usage_in_bytes": peak})
            self.write({"memory.oom_control": f"oom_kill_disable 0\noom_kill {values['kills']}"})
            self.write({"cpuacct.usage": round(values["cpu"] * 1e9), "cpu.stat": periods})
        self.write({"memory.stat": "\n".join(f"{key} {value}" for key, value in stat.items())})
        for folder in self.folders:
            (folder / "cgroup.procs").write_text("".join(f"{pid}\n" for pid in values["pids"]))

    def set_limit(self, mebibytes):
        self.write({self.limit_name: mebibytes * MIB})

    @property
    def limit_name(self):
        return "memory.max" if self.machine.version == 2 else "memory.limit_in_bytes"

    def remove(self):
        for folder in self.folders:
            shutil.rmtree(folder)


class Machine:
    def __init__(self, folder, version, v1_mounts=("memory", "cpu,cpuacct")):
        self.folder, self.root, self.version = folder, folder / "cgroup", version
        self.root.mkdir()
        self.mounts = {name: mount for mount in v1_mounts for name in mount.split(",")}
        if version == 2:
            self.mounts = {"memory": "", "cpu": "", "cpuset": ""}
            (self.root / "cgroup.controllers").touch()
        for mount in self.mounts.values():
            (self.root / mount).mkdir(exist_ok=True)
        self.processes, self.sampler = [], None
        self.uptime, self.booted_at = int(Clock().uptime()) + 2, 1_800_000_000
        self.count_kills(0)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        while self.processes:
            self.end(self.processes[-1].pid)

    def spawn_busy(self, mebibytes=0, cpu_seconds=0):
        """Returns once it holds that much and has run for that long."""
        work = f"kept = b'k' * {mebibytes * MIB}\nwhile time.process_time() < {cpu_seconds}: pass"
        script = f"import os, time\n{work}\nos.close(1)\ntime.sleep(600)"
        self.processes.append(subprocess.Popen([sys.executable, "-ISc", script], stdout=subprocess.PIPE))
        with self.processes[-1].stdout as output:
            output.read()
        return self.processes[-1].pid

    def spawn(self):
        self.processes.append(subprocess.Popen(["sleep", "600"]))
        return self.processes[-1].pid

    def end(self, pid):
        (process,) = (each for each in self.processes if each.pid == pid)
        process.kill()
        process.wait()
        self.processes.remove(process)

    def task(self, path="apps/web", **values):
        """Its CPU counter holds more than its process has used, so nothing counts from before the first look."""
        cgroup = FakeCgroup(self, path)
        cgroup.set(**{"pids": [self.spawn()], "anon": 100, "cpu": 1000} | values)
        return cgroup

    def count_kills(self, count, huge_faults=0):
        (self.folder / "vmstat").write_text(f"pgfault 1\noom_kill {count}\nthp_fault_alloc {huge_faults}\n")

    def start_agent(self, *globs):
        self.clock = Clock(lambda: self.uptime, lambda: self.booted_at + self.uptime)
        self.host, self.spool = Host(str(self.folder / "vmstat")), Spool(self.folder / "spool")
        self.recorder = Recorder(self.folder / "instances.json", self.spool)
        discovery = Discovery(find_layout(self.root), [parse_glob(each) for each in globs], self.folder)
        self.sampler = Sampler(discovery, self.clock, self.host, self.recorder.saved_pasts)
        self.sampler.tick()

    def run(self, seconds, each_second=lambda: None):
        news = []
        for _ in range(seconds):
            self.uptime += 1
            each_second()
            news.append(self.sampler.tick())
        return news

    def running(self):
        return {each.task.workload: each.task for each in self.sampler.running()}

    def tracks(self):
        """All that was measured so far."""
        self.sampler.flush()
        self.recorder.record(self.sampler)
        return [track for batch in self.spool.oldest().values() for track in json.loads(batch)["tracks"]]

    def samples(self, workload="apps/web"):
        tracks = [track for track in self.tracks() if track["task"]["workload"] == workload]
        return [Sample(*sample) for track in tracks for sample in track["samples"]]
