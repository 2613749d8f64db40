"""What a plan says would change in a job."""

from collections.abc import Iterator
from typing import NamedTuple

from capacity.nomad.client import Json
from capacity.nomad.jobs import SIZES
from capacity.nomad.resizing import Place


class Edit(NamedTuple):
    path: tuple[str, ...]
    kind: str  # Added, Deleted or Edited
    value: str | None  # may be a secret


def edits_in(plan: Json) -> list[Edit]:
    return list(_edits(plan["Diff"], ()))


def other_edits(plan: Json, place: Place) -> list[str]:
    """The names of those besides this task's sizes."""
    return [" > ".join(edit.path) for edit in edits_in(plan) if not _is_size(edit.path, place)]


def _is_size(path: tuple[str, ...], place: Place) -> bool:
    owner, field = path[:-2], path[-2:]
    is_its = owner == place or (owner[:1] == (place.group,) and owner[-1:] == ("SidecarTask",))
    return is_its and field in [("Resources", name) for name in SIZES]


def _edits(diff: Json, path: tuple[str, ...]) -> Iterator[Edit]:
    for part in _changed_parts(diff):
        here = (*path, part["Name"])
        if _changed_parts(part):
            yield from _edits(part, here)
        elif (part["Name"], part["Type"], "New" in part) != ("Scaling", "Edited", False):  # only its id or indexes
            yield Edit(here, part["Type"], part.get("New"))


def _changed_parts(diff: Json) -> list[Json]:
    kinds = ("Fields", "Objects", "TaskGroups", "Tasks")
    return [part for kind in kinds for part in diff.get(kind) or [] if part["Type"] != "None"]
