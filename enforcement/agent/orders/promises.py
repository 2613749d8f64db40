"""Room that earlier grows have given and tasks have yet to take up. The kernel still counts it as available."""

import math
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from enforcement.agent.orders.amounts import MEMORY
from enforcement.agent.orders.managers.base import RefusedError
from enforcement.agent.orders.managers.choice import open_files
from enforcement.agent.orders.node import Node
from enforcement.agent.orders.records import Edit
from enforcement.agent.source import GoneError


def promised_bytes(node: Node) -> dict[Path, int]:
    """By cgroup. Room that a task has not needed by the end of its workload's watch no longer counts."""
    watched = {claim.workload for claim in node.records.claims if claim.watch}
    by_folder: dict[str, list[Edit]] = defaultdict(list)
    for edit in node.records.edits:
        if edit.field == MEMORY and edit.workload in watched:
            by_folder[edit.place.folders["primary"]].append(edit)
    return {Path(folder): _unused_bytes(edits) for folder, edits in by_folder.items()}


def _unused_bytes(edits: list[Edit]) -> int:
    olds = (next(iter(edit.old.values())) for edit in edits)
    before = min((int(old) for old in olds if old.isdigit()), default=math.inf)
    if place := edits[-1].place.now():
        with suppress(GoneError, RefusedError), open_files(place) as kernel:
            return int(max((kernel.current_limit_bytes() or 0) - max(before, kernel.held_bytes()), 0))
    return 0
