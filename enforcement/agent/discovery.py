"""Finds the cgroups that stand for a task. None of them lies within another, so nothing is counted twice."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from capacity.errors import UserError
from capacity.naming import NOMAD_PARENTS, container_id, is_nomad_pause, is_whole_service, nomad_cgroup_task
from capacity.protocol import NomadTask
from enforcement.agent.cgroups import files
from enforcement.agent.cgroups.base import Cgroup
from enforcement.agent.cgroups.kill_log import Kill, KilledTask, KillLog
from enforcement.agent.cgroups.layout import Layout
from enforcement.agent.containers import container_label
from enforcement.agent.source import GoneError, Label, Source

Glob = tuple[str, ...]


def parse_glob(text: str) -> Glob:
    parts = tuple(text.strip("/").split("/"))
    if text.startswith("/sys/") or "**" in text or {"", ".", ".."} & set(parts):
        raise UserError(
            f"--cgroups {text!r} must be a path below the cgroup root, such as 'apps/*', with one * for each level."
        )
    return parts


class Discovery:
    def __init__(self, layout: Layout, globs: Sequence[Glob] = (), runtime_root: Path = Path("/")) -> None:
        self.layout, self.globs = layout, globs
        self._runtime_root = runtime_root
        self._known: dict[tuple[int, str], Cgroup | None] = {}  # None for a cgroup that is passed over
        self._kill_log: KillLog | None = None

    def scan(self) -> list[Source]:
        """A cgroup comes back as the same object for as long as it exists."""
        if not self._kill_log and self._has_nomad():
            self._kill_log = KillLog(self._runtime_root / "dev/kmsg")
        kills = list(self._kill_log.new_kills()) if self._kill_log else []
        before, self._known = self._known, self._walk()
        cgroups = list(filter(None, self._known.values()))
        return [*cgroups, *_unwitnessed(kills, filter(None, before.values()), cgroups)]

    def _walk(self) -> dict[tuple[int, str], Cgroup | None]:
        found: dict[tuple[int, str], Cgroup | None] = {}
        # Each folder comes with what is left to match of the globs that have matched so far.
        pending: list[tuple[str, Sequence[Glob]]] = [(self.layout.hierarchies["primary"], self.globs)]
        while pending:
            folder, globs = pending.pop()
            for child in files.children(folder):
                identity = child.inode(), child.path
                if identity in self._known:
                    found[identity] = self._known[identity]
                    continue
                rest = [glob[1:] for glob in globs if glob and fnmatchcase(child.name, glob[0])]
                path = child.path[len(self.layout.hierarchies["primary"]) + 1 :]
                if label := self._label(path, is_named=() in rest):
                    found[identity] = self._cgroup(path, identity[0], label)
                else:
                    pending.append((child.path, rest))
        return found

    def _label(self, path: str, is_named: bool) -> Label | None:
        name = path.rpartition("/")[2]
        if task := nomad_cgroup_task(path):
            return _nomad_label(task)
        if identifier := container_id(name):
            return container_label(identifier, self._runtime_root, self._has_nomad())
        if is_whole_service(path.split("/"), self.globs):
            return Label(name, "systemd")
        # A wide glob must not fold Nomad's tasks into one.
        return Label(path, "cgroup") if is_named and path not in NOMAD_PARENTS else None

    def _cgroup(self, path: str, inode: int, label: Label) -> Cgroup | None:
        if label.kind == "container" and is_nomad_pause(label.workload):
            return None
        is_nomads = label.nomad and label.kind == "cgroup"
        cgroup_type = self.layout.nomad_cgroup_type if is_nomads else self.layout.cgroup_type
        return cgroup_type(self.layout.hierarchies, path, inode, label)

    def _has_nomad(self) -> bool:
        return any(Path(self.layout.hierarchies["primary"], parent).exists() for parent in NOMAD_PARENTS)


def _nomad_label(task: NomadTask) -> Label:
    return Label(f"{task.name}-{task.allocation}", "cgroup", nomad=task)


def _unwitnessed(kills: list[Kill], before: Iterable[Cgroup], now: list[Cgroup]) -> list[KilledTask]:
    """Nomad removes a failed task's cgroup at once, and takes a killed raw_exec task for one that just exited."""
    if not kills:
        return []
    witnessed = {each.path for each in before if each.was_measured} | {each.path for each in now if _has_kills(each)}
    missed = {kill.path: kill for kill in kills if kill.path not in witnessed}
    return [KilledTask(kill, _nomad_label(task)) for path, kill in missed.items() if (task := nomad_cgroup_task(path))]


def _has_kills(cgroup: Cgroup) -> bool:
    try:
        return bool(cgroup.oom_kills())
    except GoneError:
        return False
