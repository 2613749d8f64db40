"""Which workload a cAdvisor series belongs to. The names are those that an agent on that machine would give."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from capacity.naming import (
    compose_name,
    container_id,
    is_nomad_pause,
    is_whole_service,
    nomad_cgroup_task,
    nomad_container_task,
    pod_name,
)
from capacity.prometheus.nomad import task_identity, task_key
from capacity.prometheus.source import Identity, label, node_of
from capacity.prometheus.traces import Labels

_NOMAD, _COMPOSE, _KUBERNETES = (
    f"container_label_{maker}_" for maker in ("com_hashicorp_nomad", "com_docker_compose", "io_kubernetes")
)

Globs = Sequence[Sequence[str]]


def identify_cgroup(globs: Globs, labels: Labels) -> Identity | None:
    path = label(labels, "id").strip("/")
    parts = path.split("/")
    machine = "|".join(label(labels, name) for name in ("cluster", "host", "node", "instance"))
    if container := container_id(parts[-1]):
        found = _container(labels, container, is_in_pod="kubepods" in path)
    elif not label(labels, "id"):  # some setups drop it from a kubelet's series
        found = _pod_container(labels, "/".join([machine, *_pod_names(labels)]))
    else:
        found = _plain_cgroup(parts, globs, f"{machine}/{path}")
    place = (machine, *parts) if path else ()
    return found and found._replace(node=node_of(labels), version=label(labels, "image") or None, cgroup=place)


def nomad_alloc(labels: Labels) -> str:
    """cAdvisor may be told to drop containers' labels, but Nomad also puts it in their names."""
    named = nomad_container_task(label(labels, "name"))
    return label(labels, f"{_NOMAD}alloc_id") or (named.allocation if named else "")


def _container(labels: Labels, key: str, *, is_in_pod: bool) -> Identity | None:
    if is_in_pod:
        return _pod_container(labels, key)
    if is_nomad_pause(label(labels, "name")):
        return None
    if alloc := nomad_alloc(labels):
        return _nomad_task(labels, alloc)
    return Identity(key, _container_name(labels) or key[:12])


def _nomad_task(labels: Labels, alloc: str) -> Identity:
    namespace, group, task = (label(labels, _NOMAD + name) for name in ("namespace", "task_group_name", "task_name"))
    job = label(labels, f"{_NOMAD}parent_job_id", f"{_NOMAD}job_name", f"{_NOMAD}job_id")
    return task_identity(alloc, namespace, job, group, task or label(labels, "name").removesuffix(f"-{alloc}"))


def _pod_names(labels: Labels) -> list[str]:
    if f"{_KUBERNETES}pod_name" in labels:  # then the plain labels may be those of cAdvisor's own pod
        return [label(labels, _KUBERNETES + name) for name in ("pod_namespace", "pod_name", "container_name")]
    return [label(labels, name, f"{name}_name") for name in ("namespace", "pod", "container")]


def _pod_container(labels: Labels, key: str) -> Identity | None:
    namespace, pod, container = _pod_names(labels)
    if not (namespace and pod) or container in ("", "POD"):  # a pause container
        return None
    return Identity(key, pod_name(namespace, pod, container))


def _plain_cgroup(parts: list[str], globs: Globs, key: str) -> Identity | None:
    if task := nomad_cgroup_task("/".join(parts)):
        key = task_key(task.allocation, task.name)
    name = _cgroup_name(parts, globs)
    return Identity(key, name) if name else None


def _container_name(labels: Labels) -> str:
    service = compose_name(*(label(labels, _COMPOSE + name) for name in ("project", "service", "oneoff")))
    return service or label(labels, "name")


def _cgroup_name(parts: list[str], globs: Globs) -> str | None:
    if is_whole_service(parts, globs):
        return parts[-1]
    is_named = any(len(glob) == len(parts) and all(map(fnmatchcase, parts, glob)) for glob in globs)
    return "/".join(parts) if is_named else None
