"""Names for containers, from the files that their runtimes keep. Of those files only the name and image are kept."""

import json
import re
from pathlib import Path
from typing import Any

from enforcement.agent.source import Label

_CGROUP_NAME = re.compile(r"(?:(?:docker|libpod|crio|cri-containerd|nerdctl)-|.*:)?([0-9a-f]{64})(?:\.scope)?")


def container_id(cgroup_name: str) -> str | None:
    match = _CGROUP_NAME.fullmatch(cgroup_name)
    return match[1] if match else None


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
    project, service = labels.get("com.docker.compose.project"), labels.get("com.docker.compose.service")
    # `docker compose run` starts some other command under the service's labels.
    is_service = project and service and labels.get("com.docker.compose.oneoff") != "True"
    return f"{project}/{service}" if is_service else container["Name"].lstrip("/"), container["Config"].get("Image")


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
        return f"{namespace}/{pod}/{container}", notes.get("io.kubernetes.cri.image-name")
    return None, None
