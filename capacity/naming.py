"""What a cgroup or container is called. Agents and imports must agree, or one's history would not serve the other."""

import re
from collections.abc import Sequence

from capacity.protocol import NomadTask

_CONTAINER = re.compile(r"(?:(?:docker|libpod|crio|cri-containerd|nerdctl)-|.*:)?([0-9a-f]{64})(?:\.scope)?")
_RANDOM = "[bcdfghjklmnpqrstvwxz2456789]"  # the letters that Kubernetes draws from
# After the name of a Deployment, a CronJob, a DaemonSet or Job, and a StatefulSet.
_POD_SUFFIX = re.compile(rf"(?:-{_RANDOM}{{6,10}}|-\d{{8,}})?-{_RANDOM}{{5}}$|-\d+$")

# What Nomad puts its tasks in: on v1, and on v2.
NOMAD_PARENTS = ("nomad", "nomad.slice", "nomad.slice/share.slice", "nomad.slice/reserve.slice")
_ALLOCATION = "(?P<allocation>[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"
_TASK = r"(?P<name>[^\0\ud800-\udfff]{1,255})"  # any text
_NOMAD_CGROUP = re.compile(rf"{_ALLOCATION}\.{_TASK}")
_NOMAD_CONTAINER = re.compile(f"{_TASK}-{_ALLOCATION}")
_NOMAD_PAUSE = re.compile(f"nomad_init_{_ALLOCATION}")


def nomad_cgroup_task(path: str) -> NomadTask | None:
    parent, _, name = path.rpartition("/")
    match = _NOMAD_CGROUP.fullmatch(name.removesuffix(".scope") if parent.endswith(".slice") else name)
    return NomadTask(**match.groupdict()) if match and parent in NOMAD_PARENTS else None


def nomad_container_task(name: str) -> NomadTask | None:
    match = _NOMAD_CONTAINER.fullmatch(name)
    return NomadTask(**match.groupdict()) if match else None


def is_nomad_pause(container_name: str) -> bool:
    """It only holds an allocation's network, and no job can size it."""
    return bool(_NOMAD_PAUSE.fullmatch(container_name))


def container_id(cgroup_name: str) -> str | None:
    match = _CONTAINER.fullmatch(cgroup_name)
    return match[1] if match else None


def compose_name(project: str | None, service: str | None, one_off: str | None) -> str | None:
    """Of Compose's labels. `docker compose run` starts some other command under a service's."""
    return f"{project}/{service}" if project and service and one_off != "True" else None


def pod_name(namespace: str, pod: str, container: str) -> str:
    return f"{namespace}/{_POD_SUFFIX.sub('', pod)}/{container}"


def is_whole_service(parts: Sequence[str], globs: Sequence[Sequence[str]]) -> bool:
    """A user's own services are left out, since they share names with the system's.

    A glob such as `system.slice/batch.service/*` asks for the parts of a service in place of the whole.
    """
    if not parts[-1].endswith(".service") or parts[0] == "user.slice":
        return False
    return not any(len(glob) > len(parts) and glob[len(parts) - 1] == parts[-1] for glob in globs)
