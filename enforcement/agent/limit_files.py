"""Tells tasks their limits, in a folder for each workload. A task that mounts its folder may write to it too."""

import json
import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from capacity.errors import UserError
from capacity.units import HOUR
from enforcement.agent.cgroups.base import Cgroup
from enforcement.agent.instance import Instance
from enforcement.agent.names import valid_name

log = logging.getLogger(__name__)

FILE_NAME = "limits.json"
_DRAFT_NAME = ".limits.draft"
# A mount keeps showing a folder that was removed, so one stays while its task may be starting again.
LINGER_SECONDS = HOUR


def folder_name(workload: str) -> str:
    name = quote(workload, safe="@")
    return valid_name(f"%2E{name[1:]}" if name.startswith(".") else name)


class LimitFiles:
    def __init__(self, root: Path) -> None:
        self._root = root
        try:
            root.mkdir(parents=True, exist_ok=True)
            # An earlier agent's, which the first `publish` replaces or removes.
            self._written: dict[str, object] = {file.parent.name: None for file in root.glob(f"*/{FILE_NAME}")}
        except OSError as error:
            raise UserError(f"Cannot use --limits-dir {root}: {error.strerror}.") from error
        self._vacant_since: dict[str, float] = {}

    def publish(self, instances: Iterable[Instance], boosted_keys: set[str], now: float) -> None:
        wanted: dict[str, list[tuple[Instance, object, bool]]] = {}
        for each in instances:
            if isinstance(each.source, Cgroup):
                wanted.setdefault(folder_name(each.workload), []).append((each, each.limits, each.key in boosted_keys))
        for name, entries in wanted.items():
            if self._written.get(name) != entries:
                self._written[name] = entries
                self._vacant_since.pop(name, None)
                self._write(name, [_described(instance, is_boosted) for instance, _, is_boosted in entries])
        for name in self._written.keys() - wanted.keys():
            del self._written[name]
            self._vacant_since[name] = now
            with suppress(OSError), self._folder(name) as folder:
                os.unlink(FILE_NAME, dir_fd=folder)
        for name in [name for name, since in self._vacant_since.items() if now > since + LINGER_SECONDS]:
            del self._vacant_since[name]
            with suppress(OSError):
                (self._root / name).rmdir()

    def _write(self, name: str, instances: list[dict[str, object]]) -> None:
        try:
            (self._root / name).mkdir(exist_ok=True)
            with self._folder(name) as folder:
                with suppress(FileNotFoundError):
                    os.unlink(_DRAFT_NAME, dir_fd=folder)
                with os.fdopen(
                    os.open(_DRAFT_NAME, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644, dir_fd=folder), "w"
                ) as file:
                    json.dump({"instances": instances}, file)
                os.replace(_DRAFT_NAME, FILE_NAME, src_dir_fd=folder, dst_dir_fd=folder)
        except OSError as error:
            log.warning("Cannot write %s: %s", self._root / name / FILE_NAME, error.strerror)

    @contextmanager
    def _folder(self, name: str) -> Iterator[int]:
        folder = os.open(self._root / name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            yield folder
        finally:
            os.close(folder)


def _described(instance: Instance, is_boosted: bool) -> dict[str, object]:
    assert isinstance(instance.source, Cgroup)
    return {"cgroup": f"/{instance.source.path}", "boosted": is_boosted, **vars(instance.limits)}
