"""Names for containers, from the files that their runtimes keep. Of those files only the name and image are kept."""

import json
from pathlib import Path
from typing import Any

from capacity.naming import compose_name, pod_name
from enforcement.agent.source import Label


def container_label(identifier: str, root: Path) -> Label:
    for look_up in (_docker, _podman, _containerd):
        try:
            name, image = look_up(identifier, root)
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            continue  # another runtime's container, or a file that this user cannot read or understand
        if name and isinstance(name, str):
            return Label(name, "container", image if isinstance(image, str) else None)
    return Label(identifier[:12], "container")


def _load(path: Path) -> Any:
    return json.loads(path.read_bytes())


def _docker(identifier: str, root: Path) -> tuple[object, object]:
    settings = root / "etc/docker/daemon.json"
    data_root = (_load(settings) if settings.exists() else {}).get("data-root", "/var/lib/docker")
    container = _load(root / data_root.lstrip("/") / "containers" / identifier / "config.v2.json")
    labels = container["Config"].get("Labels") or {}
    service = compose_name(*(labels.get(f"com.docker.compose.{name}") for name in ("project", "service", "oneoff")))
    return service or container["Name"].lstrip("/"), container["Config"].get("Image")


def _podman(identifier: str, root: Path) -> tuple[object, object]:
    for listing in root.glob("var/lib/containers/storage/*-containers/*containers.json"):
        for container in _load(listing):
            if container["id"] == identifier:
                return container["names"][0], json.loads(container.get("metadata") or "{}").get("image-name")
    return None, None


def _containerd(identifier: str, root: Path) -> tuple[object, object]:
    for bundle in root.glob(f"run/containerd/io.containerd.runtime.v2.task/*/{identifier}/config.json"):
        notes = _load(bundle)["annotations"]
        if "nerdctl/name" in notes:
            return notes["nerdctl/name"], None
        namespace, pod = notes["io.kubernetes.cri.sandbox-namespace"], notes["io.kubernetes.cri.sandbox-name"]
        container = notes.get("io.kubernetes.cri.container-name", "sandbox")
        return pod_name(namespace, pod, container), notes.get("io.kubernetes.cri.image-name")
    return None, None
