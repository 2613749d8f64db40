"""Which workload a cAdvisor series belongs to. The names are those that an agent on that machine would give."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from capacity.prometheus.nomad import task_identity
from capacity.prometheus.source import Identity, label, node_of
from capacity.prometheus.traces import Labels

_NOMAD, _COMPOSE, _KUBERNETES = (
    f"container_label_{maker}_" for maker in ("com_hashicorp_nomad", "com_docker_compose", "io_kubernetes")
)
_CONTAINER = re.compile(r"(?:^|[-:])(?<!conmon-)([0-9a-f]{64})(?:\.scope)?$")
_RANDOM = "[bcdfghjklmnpqrstvwxz2456789]"  # the letters that Kubernetes draws from
# After the name of a Deployment, a CronJob, a DaemonSet or Job, and a StatefulSet.
_POD_SUFFIX = re.compile(rf"(?:-{_RANDOM}{{6,10}}|-\d{{8,}})?-{_RANDOM}{{5}}$|-\d+$")

Globs = Sequence[Sequence[str]]


def identify_cgroup(globs: Globs, labels: Labels) -> Identity | None:
    path = label(labels, "id").strip("/")
    parts = path.split("/")
    machine = "|".join(label(labels, name) for name in ("cluster", "host", "node", "instance"))
    container = _CONTAINER.search(parts[-1])
    key, node = container[1] if container else f"{machine}/{path}", node_of(labels)
    if is_nomad_task(labels):
        key, name = _nomad_task(labels)[:2]
    elif "kubepods" in path or not label(labels, "id"):
        pod, name = _kubernetes_container(labels) if container or not path else ("", None)
        key = key if path else f"{key}{pod}/{name}"
        if not name:
            return None
    elif container:
        name = _container_name(labels) or container[1][:12]
    elif not (name := _cgroup_name(parts, globs)):
        return None
    return Identity(key, name, node, label(labels, "image") or None, (machine, *parts) if path else ())


def is_nomad_task(labels: Labels) -> bool:
    return f"{_NOMAD}alloc_id" in labels


def _nomad_task(labels: Labels) -> Identity:
    alloc, namespace, group = (label(labels, _NOMAD + name) for name in ("alloc_id", "namespace", "task_group_name"))
    task = label(labels, f"{_NOMAD}task_name") or label(labels, "name").removesuffix(f"-{alloc}")
    job = label(labels, f"{_NOMAD}parent_job_id", f"{_NOMAD}job_name", f"{_NOMAD}job_id")
    return task_identity(alloc, namespace, job, group, task, None)


def _kubernetes_container(labels: Labels) -> tuple[str, str | None]:
    """Its pod and its workload. A pause container has no workload."""
    if f"{_KUBERNETES}pod_name" in labels:  # then the plain labels may be those of cAdvisor's own pod
        names = [label(labels, _KUBERNETES + name) for name in ("pod_namespace", "pod_name", "container_name")]
    else:
        names = [label(labels, name, f"{name}_name") for name in ("namespace", "pod", "container")]
    namespace, pod, container = names
    is_workload = all(names) and container != "POD"
    return pod, f"{namespace}/{_POD_SUFFIX.sub('', pod)}/{container}" if is_workload else None


def _container_name(labels: Labels) -> str:
    project, service, one_off = (label(labels, _COMPOSE + name) for name in ("project", "service", "oneoff"))
    return f"{project}/{service}" if project and service and one_off != "True" else label(labels, "name")


def _cgroup_name(parts: list[str], globs: Globs) -> str | None:
    is_split_up = any(list(glob[len(parts) - 1 : -1][:1]) == parts[-1:] for glob in globs)
    if parts[-1].endswith(".service") and parts[0] != "user.slice" and not is_split_up:
        return parts[-1]
    is_named = any(len(glob) == len(parts) and all(map(fnmatchcase, parts, glob)) for glob in globs)
    return "/".join(parts) if is_named else None
