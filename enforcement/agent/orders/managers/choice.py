"""Finds the manager through which a value lasts."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from capacity.naming import container_id
from enforcement.agent.cgroups import files
from enforcement.agent.cgroups.base import Cgroup
from enforcement.agent.instance import Instance
from enforcement.agent.orders.amounts import PROTECTION
from enforcement.agent.orders.managers.base import Manager, ManagerKind, RefusedError
from enforcement.agent.orders.managers.cgroup import CgroupFiles, Place, open_folders
from enforcement.agent.orders.managers.docker import Container, Daemon
from enforcement.agent.orders.managers.systemd import Unit
from enforcement.agent.orders.managers.v1 import FilesV1
from enforcement.agent.orders.managers.v2 import FilesV2
from enforcement.agent.source import GoneError

_UNIT_ENDINGS = (".service", ".scope", ".slice")
_OTHER_RUNTIMES = ("libpod", "crio-", "cri-containerd", "nerdctl-", "kubepods")
_NOT_DOCKERS = "This container is not Docker's, and the agent has no way to change it that its runtime would keep."


@contextmanager
def open_files(place: Place) -> Iterator[CgroupFiles]:
    with open_folders(place) as descriptors:
        kinds: tuple[type[CgroupFiles], ...] = (FilesV2, FilesV1)
        kind = next((each for each in kinds if files.read(each.names.limit, descriptors["primary"])), None)
        if kind is None:
            if place.now() != place:
                raise GoneError
            raise RefusedError("The memory controller is not turned on for this cgroup.")
        yield kind(place, descriptors)


def cgroup_of(instance: Instance) -> Cgroup:
    if not isinstance(instance.source, Cgroup):
        raise RefusedError("These processes are not watched through a cgroup, so they have no limits to change.")
    return instance.source


def reopen(kind: ManagerKind, name: str, docker: Daemon) -> Manager:
    """A unit or a container, running or not."""
    return Unit(name) if kind == "systemd" else Container(docker, name)


def choose(fields: Iterable[str], instance: Instance, kernel: CgroupFiles, docker: Daemon) -> dict[str, Manager]:
    cgroup, is_v2 = cgroup_of(instance), isinstance(kernel, FilesV2)
    chosen: dict[str, Manager] = {}
    if instance.kind == "container":
        chosen = _through_docker(fields, cgroup, is_v2, docker)
    # What Docker could never unset again goes to the container's cgroup, where an undo can.
    if rest := [field for field in fields if field not in chosen]:
        is_nomads = instance.nomad and instance.kind == "cgroup"  # named like a scope, but systemd has no such unit
        owner = _unit(cgroup) if cgroup.path.endswith(_UNIT_ENDINGS) and not is_nomads else kernel
        if owner is not kernel and not is_v2 and PROTECTION in rest:
            raise RefusedError("systemd has no memory protection on cgroup v1.")
        chosen |= dict.fromkeys(rest, owner)
    return chosen


def _through_docker(fields: Iterable[str], cgroup: Cgroup, is_v2: bool, docker: Daemon) -> dict[str, Manager]:
    identifier = container_id(cgroup.path.rpartition("/")[2])
    if not identifier or any(mark in cgroup.path for mark in _OTHER_RUNTIMES):
        raise RefusedError(_NOT_DOCKERS)
    container = Container(docker, identifier, is_v2)
    try:
        current = container.read()
    except GoneError:
        raise RefusedError(_NOT_DOCKERS) from None
    docker.learn_conversion(int(current["CpuShares"]), cgroup.limits().cpu_weight)
    return {field: container for field in fields if container.setting_for(field, current)}


def _unit(cgroup: Cgroup) -> Unit:
    unit = Unit(cgroup.path.rpartition("/")[2])
    try:
        unit.read()
    except GoneError:
        cgroup.members()  # raises if it is the task that has gone
    if unit.cgroup_path != f"/{cgroup.path}":
        raise RefusedError("This is named like a systemd unit, but the system's systemd does not manage it.")
    return unit
