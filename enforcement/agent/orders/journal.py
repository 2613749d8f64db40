"""Old values, on disk before the first write, and all else that the agent must know after a crash."""

import json
import logging
from pathlib import Path
from typing import Any

from capacity.errors import UserError
from capacity.protocol import Limits, Order, Outcome, Values
from enforcement.agent import state, wire
from enforcement.agent.orders.amounts import MEMORY, whole_pages
from enforcement.agent.orders.managers.cgroup import Place
from enforcement.agent.orders.managers.v1 import FilesV1
from enforcement.agent.orders.managers.v2 import FilesV2
from enforcement.agent.orders.records import Answer, Claim, Edit, Records, Write

log = logging.getLogger(__name__)

ANSWERS_KEPT = 1000
EDITS_KEPT = 2000
CLAIMS_KEPT = 1000


class Journal:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._saved = b""
        try:
            saved = json.loads(path.read_bytes())
            self.records = _from_first_format(saved) if isinstance(saved, list) else wire.typed(Records, saved, "it")
        except FileNotFoundError:
            self.records = Records()
        except (OSError, ValueError, TypeError, LookupError, AttributeError) as error:
            raise UserError(
                f"Cannot read the journal {path}: {error}. Without it no earlier change can be undone. "
                "Check that no watched cgroup is left with a lowered memory.high, then delete the file."
            ) from error

    def outcome(self, order: Order) -> Outcome | None:
        """The whole order is the key, but for its watch, since a server with a new database counts from 1 again."""
        return next((each.outcome for each in self.records.answers if _key(each.order) == _key(order)), None)

    def claim(self, change: int, workload: str) -> Claim | None:
        return next((each for each in self.records.claims if (each.change, each.workload) == (change, workload)), None)

    def save(self) -> None:
        """Raises OSError unless all is safely on disk."""
        records = self.records
        del records.answers[:-ANSWERS_KEPT], records.edits[:-EDITS_KEPT], records.undone[:-CLAIMS_KEPT]
        for claim in [each for each in records.claims if not each.hold and not each.watch][:-CLAIMS_KEPT]:
            records.claims.remove(claim)
        if (content := wire.encode(records)) != self._saved:
            state.write_durably(self._path, content)
            self._saved = content

    def try_to_save(self) -> None:
        """A full disk must not stand in the way of an undo or an answer."""
        try:
            self.save()
        except OSError as error:
            log.warning("Cannot save %s: %s", self._path, error.strerror)


def _key(order: Order) -> tuple[object, ...]:
    return order.id, order.task_key, order.values, order.change


def _from_first_format(entries: list[Any]) -> Records:
    """A list of orders, each for the memory limit of a plain cgroup."""
    records = Records()
    for entry in entries:
        given, outcome = entry["order"], entry["outcome"]
        order = Order(given["id"], given["task_key"], Values(given["memory_max_bytes"]))
        if outcome:
            limits = (Limits(memory_limit_bytes=outcome[f"memory_limit_{each}"]) for each in ("before_bytes", "bytes"))
            records.answers.append(Answer(order, Outcome(order.id, outcome["result"], outcome["reason"], *limits)))
            continue
        old, place = entry["old_values"], Place(entry["boot"], entry["inode"], {})
        place.folders.update(primary=entry["folder"], memory=entry["folder"])
        new = (FilesV2 if "memory.max" in old else FilesV1).plan(MEMORY, whole_pages(given["memory_max_bytes"]), old)
        edit = Edit(0, "", MEMORY, "cgroup", place.name, place, {name: old[name] for name in new}, new)
        bystanders = {name: old[name] for name in FilesV2.bystanders if name in old}
        records.unfinished.append(Write([edit], Claim(0, ""), order, bystanders=bystanders))
    return records
