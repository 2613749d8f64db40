"""Finds the cgroups that stand for a task. None of them lies within another, so nothing is counted twice."""

from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from capacity.errors import UserError
from capacity.naming import container_id, is_whole_service
from enforcement.agent.cgroups import files
from enforcement.agent.cgroups.base import Cgroup
from enforcement.agent.cgroups.layout import Layout
from enforcement.agent.containers import container_label
from enforcement.agent.source import Label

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
        self._known: dict[tuple[int, str], Cgroup] = {}

    def scan(self) -> list[Cgroup]:
        """A cgroup comes back as the same object for as long as it exists."""
        found: dict[tuple[int, str], Cgroup] = {}
        # Each folder comes with what is left to match of the globs that have matched so far.
        pending: list[tuple[str, Sequence[Glob]]] = [(self.layout.hierarchies["primary"], self.globs)]
        while pending:
            folder, globs = pending.pop()
            for child in files.children(folder):
                identity = child.inode(), child.path
                if known := self._known.get(identity):
                    found[identity] = known
                    continue
                rest = [glob[1:] for glob in globs if glob and fnmatchcase(child.name, glob[0])]
                path = child.path[len(self.layout.hierarchies["primary"]) + 1 :]
                if label := self._labeller(path, is_named=() in rest):
                    found[identity] = self.layout.cgroup_type(self.layout.hierarchies, path, identity[0], label)
                else:
                    pending.append((child.path, rest))
        self._known = found
        return list(found.values())

    def _labeller(self, path: str, is_named: bool) -> Callable[[], Label] | None:
        name = path.rpartition("/")[2]
        if identifier := container_id(name):
            return partial(container_label, identifier, self._runtime_root)
        if is_whole_service(path.split("/"), self.globs):
            return partial(Label, name, "systemd")
        return partial(Label, path, "cgroup") if is_named else None
