"""Names for containers, from the files that their runtimes keep. Of those files only the name and image are kept."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from capacity.naming import compose_name, nomad_container_task, pod_name
from enforcement.agent.source import Label


class _Found(NamedTuple):
    name: object = None
    image: object = None
    is_nomads: bool = False


def container_label(identifier: str, root: Path, has_nomad: bool = False) -> Label:
    """Podman's driver marks a container by its name alone, so that counts only on a machine that `has_nomad`."""
    for look_up in (_podman, _containerd, _docker):
        try:
            name, image, is_nomads = look_up(identifier, root)
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            continue  # another runtime's container, or a file that this user cannot read or understand
        if name and isinstance(name, str):
            task = nomad_container_task(name) if is_nomads or (look_up is _podman and has_nomad) else None
            return Label(name, "container", image if isinstance(image, str) else None, task)
    return Label(identifier[:12], "container")


def _load(path: Path) -> Any:
    return json.loads(path.read_bytes())


def _docker(identifier: str, root: Path) -> _Found:
    for data_root in _docker_data_roots(root):
        path = root / data_root.lstrip("/") / "containers" / identifier / "config.v2.json"
        if path.is_file():
            container = _load(path)
            labels = container["Config"].get("Labels") or {}
            service = compose_name(
                *(labels.get(f"com.docker.compose.{key}") for key in ("project", "service", "oneoff"))
            )
            name, allocation = container["Name"].lstrip("/"), labels.get("com.hashicorp.nomad.alloc_id")
            # An image that Compose has built passes Compose's labels on to every container.
            is_nomads = bool(allocation) and name.endswith(allocation)
            return _Found(name if is_nomads else service or name, container["Config"].get("Image"), is_nomads)
    return _Found()


def _docker_data_roots(root: Path) -> Iterator[str]:
    settings = root / "etc/docker/daemon.json"
    yield (_load(settings) if settings.exists() else {}).get("data-root", "/var/lib/docker")
    for process in psutil.process_iter(["name", "uids"]):
        if process.info["name"] == "dockerd" and process.info["uids"].real == 0:
            with suppress(psutil.Error, ValueError, IndexError):
                words = [word for argument in process.cmdline() for word in argument.split("=", 1)]
                yield words[words.index("--data-root") + 1]


def _podman(identifier: str, root: Path) -> _Found:
    for listing in root.glob("var/lib/containers/storage/*-containers/*containers.json"):
        for container in _load(listing):
            if container["id"] == identifier:
                return _Found(container["names"][0], json.loads(container.get("metadata") or "{}").get("image-name"))
    return _Found()


def _containerd(identifier: str, root: Path) -> _Found:
    for bundle in root.glob(f"run/containerd/io.containerd.runtime.v2.task/*/{identifier}/config.json"):
        notes = _load(bundle)["annotations"]
        if "nerdctl/name" in notes:
            return _Found(notes["nerdctl/name"])
        namespace, pod = notes["io.kubernetes.cri.sandbox-namespace"], notes["io.kubernetes.cri.sandbox-name"]
        container = notes.get("io.kubernetes.cri.container-name", "sandbox")
        return _Found(pod_name(namespace, pod, container), notes.get("io.kubernetes.cri.image-name"))
    return _Found()
