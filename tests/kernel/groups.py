"""Real cgroups and tasks in them. Only for use inside a lab."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path("/sys/fs/cgroup")
IS_V2 = (ROOT / "cgroup.controllers").exists()
LIMIT = "memory.max" if IS_V2 else "memory.limit_in_bytes"
HOG = [sys.executable, "-IS", str(Path(__file__).with_name("hog.py"))]


class Group:
    def __init__(self, name):
        assert os.environ.get("TRIMTAB_LAB"), "This writes to cgroups. Run it in one of tests/labs."
        self.name, self.processes = name, []
        roots = [ROOT] if IS_V2 else {(ROOT / each).resolve() for each in ("memory", "cpu", "cpuacct")}
        self.folders = [root / name for root in roots]
        for folder in self.folders:
            folder.mkdir(parents=True)
        if IS_V2:
            for parent in reversed(Path(name).parents):
                (ROOT / parent / "cgroup.subtree_control").write_text("+memory +cpu")

    def file(self, name):
        return (ROOT if IS_V2 else ROOT / name.partition(".")[0]) / self.name / name

    def read(self, name):
        return self.file(name).read_text().strip()

    def write(self, name, value):
        self.file(name).write_text(str(value))

    def cpu_seconds(self):
        return int(self.read("cpu.stat").split()[1]) / 1e6 if IS_V2 else int(self.read("cpuacct.usage")) / 1e9

    def join(self, process):
        for folder in self.folders:
            (folder / "cgroup.procs").write_text(str(process.pid))

    def start(self, command=HOG, is_outside=False):
        joins = "" if is_outside else "".join(f"echo $$ >{folder}/cgroup.procs; " for folder in self.folders)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        self.processes.append(subprocess.Popen(["sh", "-c", f'{joins}exec "$@"', "sh", *command], **pipes))
        return self.processes[-1]

    def tell(self, line):
        self.processes[-1].stdin.write(f"{line}\n")

    def do(self, line):
        """Returns whether the task lived through it."""
        self.tell(line)
        return self.processes[-1].stdout.readline() == "done\n"

    def stop(self):
        while self.processes:
            with self.processes.pop() as process:
                process.kill()

    def remove(self):
        self.stop()
        while self.folders:
            self.folders.pop().rmdir()
