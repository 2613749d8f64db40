"""The source that Nomad stores beside a job. Sent none, it would show the first version's, with the wrong numbers."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from capacity.nomad import hcl
from capacity.nomad.client import Json
from capacity.nomad.errors import DeniedError, RefusedError
from capacity.nomad.plans import edits_in
from capacity.nomad.remote_job import RemoteJob
from capacity.nomad.resizing import HCL_NAMES, Place, Sizes
from capacity.nomad.source_diff import safe_diff

MOST_TRIES = 4


class Source(NamedTuple):
    submission: Json
    patch: str | None  # from the source before, fit for anyone to see


def source_for(remote: RemoteJob, job: Json, plan: Json, place: Place, old: Sizes) -> Source:
    """The stored HCL, patched, if Nomad then plans just what it did for `job`. Otherwise `job` itself."""
    stored, new = remote.submission(job["Version"]), place.sizes_in(job) or old
    edits = {name: value for name, value, was in zip(HCL_NAMES, new, old, strict=True) if value != was}
    if stored and stored.get("Format") == "hcl2":
        stored = {key: stored.get(key) for key in ("Format", "Source", "Variables", "VariableFlags")}
        for candidate in islice(candidates(stored, place, edits), MOST_TRIES):
            with suppress(RefusedError, DeniedError):
                if edits_in(_planned(remote, candidate, job)) == edits_in(plan):
                    return Source(candidate, safe_diff(stored, candidate))
    return Source({"Format": "json", "Source": json.dumps({"Job": job}, indent=2)}, None)


def candidates(stored: Json, place: Place, edits: dict[str, int]) -> Iterator[Json]:
    """The likeliest first. A variable is set where it gets its value, unless that turns out to move other things."""
    owners = [
        block
        for block in hcl.blocks(stored["Source"])
        if block.headers[-1] in (("task", place.task), ("sidecar_task",))
    ]
    owners.sort(key=lambda block: (("group", place.group) not in block.headers, block.headers[-1][0] != "task"))
    for owner in owners:
        through_variables, literal = stored, stored
        for name, value in edits.items():
            through_variables = _edited(through_variables, owner, name, value, follow_variables=True)
            literal = _edited(literal, owner, name, value, follow_variables=False)
        yield from [through_variables] if literal == through_variables else [through_variables, literal]


def _edited(submission: Json, owner: hcl.Block, name: str, value: int, *, follow_variables: bool) -> Json:
    text = submission["Source"]
    found = {block.headers: block for block in hcl.blocks(text)}
    if not (resources := found.get((*owner.headers, ("resources",)))):
        added = ["resources {", f"  {name} = {value}", "}"]
        return submission | {"Source": hcl.with_lines(text, found[owner.headers], added)}
    variable = re.fullmatch(r"var\.([\w-]+)", hcl.value_of(text, resources, name) or "")
    if variable and follow_variables:
        if variable[1] in (flags := submission["VariableFlags"] or {}):
            return submission | {"VariableFlags": flags | {variable[1]: str(value)}}
        if hcl.value_of(file := submission["Variables"] or "", hcl.whole(file), variable[1]):
            return submission | {"Variables": hcl.with_value(file, hcl.whole(file), variable[1], str(value))}
        if declaration := found.get((("variable", variable[1]),)):
            return submission | {"Source": hcl.with_value(text, declaration, "default", str(value))}
    return submission | {"Source": hcl.with_value(text, resources, name, str(value) if value else None)}


def _planned(remote: RemoteJob, submission: Json, job: Json) -> Json:
    """Scaling and stopping leave the source as it was, so they are no sign that it is wrong."""
    file = submission["Variables"] or ""
    for name, value in (submission["VariableFlags"] or {}).items():
        expression = value if value.startswith(("[", "{")) else json.dumps(value, ensure_ascii=False)
        file = hcl.with_value(file, hcl.whole(file), name, expression)
    parsed = remote.parse(submission["Source"], file)
    counts = {group["Name"]: group["Count"] for group in job["TaskGroups"]}
    groups = [group | {"Count": counts.get(group["Name"])} for group in parsed.get("TaskGroups") or []]
    return remote.plan(parsed | {"TaskGroups": groups, "Namespace": job["Namespace"], "Stop": job["Stop"]})
