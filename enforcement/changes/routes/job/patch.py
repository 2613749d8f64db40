"""What to change in the job file, so that the next deploy keeps the resize."""

import json
from textwrap import indent

from capacity.nomad.resizing import HCL_NAMES
from enforcement.changes.models import Change
from enforcement.changes.routes.job.basis import Resize


def patch_of(change: Change) -> str:
    return change.ledger.get("patch") or resources_block(Resize.of(change))


def resources_block(resize: Resize) -> str:
    values = {name: value for name, value in zip(HCL_NAMES, resize.new, strict=True) if value}
    width = max(map(len, values))
    body = "".join(f"{name:{width}} = {value}\n" for name, value in values.items())
    owner = f"task {json.dumps(resize.place.task)}"
    if resize.sidecar_of:
        owner = f"service {json.dumps(resize.sidecar_of)}, connect, sidecar_task"
    return f"# In group {json.dumps(resize.place.group)}, {owner}\nresources {{\n{indent(body, '  ')}}}\n"
