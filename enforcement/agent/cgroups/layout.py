"""Which cgroup version a machine runs, and where its controllers are."""

from pathlib import Path
from typing import Literal, NamedTuple

from enforcement.agent.cgroups import files
from enforcement.agent.cgroups.base import Cgroup, Hierarchies
from enforcement.agent.cgroups.nomad import NomadCgroupV1, NomadCgroupV2
from enforcement.agent.cgroups.v1 import CgroupV1
from enforcement.agent.cgroups.v2 import CgroupV2

DEFAULT_ROOT = Path("/sys/fs/cgroup")
_V1_CONTROLLERS = ("memory", "cpuacct", "cpu", "cpuset")


class Layout(NamedTuple):
    version: Literal[1, 2]
    cgroup_type: type[Cgroup]
    hierarchies: Hierarchies

    @property
    def nomad_cgroup_type(self) -> type[Cgroup]:
        return NomadCgroupV1 if self.version == 1 else NomadCgroupV2


def find_layout(root: Path) -> Layout | None:
    if (root / "cgroup.controllers").exists():
        return Layout(2, CgroupV2, dict.fromkeys(("primary", "memory", "cpu", "cpuset", "pressure"), str(root)))
    # Controllers that are mounted together share a folder, such as cpu,cpuacct.
    mounts = {name: mount.path for mount in files.children(str(root)) for name in mount.name.split(",")}
    hierarchies = {name: mounts[name] for name in _V1_CONTROLLERS if name in mounts}
    primary = mounts.get("memory") or mounts.get("cpuacct")
    if not primary:
        return None
    # The hybrid layout adds a v2 tree that has no controllers, but does measure pressure.
    if "unified" in mounts:
        hierarchies["pressure"] = mounts["unified"]
    return Layout(1, CgroupV1, {"primary": primary, **hierarchies})
