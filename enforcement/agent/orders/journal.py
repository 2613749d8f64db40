"""Every order's old values, on disk before the first write, and its outcome, so that none is carried out twice."""

import json
import logging
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from capacity.errors import UserError
from capacity.protocol import Order, Outcome
from enforcement.agent import state, wire

log = logging.getLogger(__name__)

ENTRIES_KEPT = 1000


@dataclass
class Entry:
    """With no outcome, the change is under way or the agent died during it."""

    order: Order
    outcome: Outcome | None = None
    boot: str = ""
    folder: str = ""
    inode: int = 0
    old_values: dict[str, str] = field(default_factory=dict)  # by file name


class Journal:
    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            entries = [_decode(**each) for each in json.loads(path.read_bytes())]
        except FileNotFoundError:
            entries = []
        except (OSError, ValueError, TypeError) as error:
            raise UserError(
                f"Cannot read the journal {path}: {error}. "
                "Check that no watched cgroup is left with a lowered memory.high, then delete the file."
            ) from error
        # The whole order is the key, since a server with a new database counts from 1 again.
        self._entries = {entry.order: entry for entry in entries}

    def outcome(self, order: Order) -> Outcome | None:
        entry = self._entries.get(order)
        return entry.outcome if entry else None

    def unfinished(self) -> list[Entry]:
        return [entry for entry in list(self._entries.values()) if entry.outcome is None]

    def begin(self, entry: Entry) -> None:
        """Raises OSError if the entry is not safely on disk."""
        self._entries[entry.order] = entry
        self._save()

    def finish(self, order: Order, outcome: Outcome) -> None:
        self._entries.setdefault(order, Entry(order)).outcome = outcome
        try:
            self._save()
        except OSError as error:
            log.warning("Cannot save the outcome in %s: %s", self._path, error.strerror)

    def _save(self) -> None:
        self._entries = dict(list(self._entries.items())[-ENTRIES_KEPT:])
        state.write_durably(self._path, wire.encode(list(self._entries.values())))


def _decode(order: dict[str, Any], outcome: dict[str, Any] | None, **rest: Any) -> Entry:
    if "values" not in order:
        order = {**order, "values": order}
    return wire.typed(Entry, {"order": order, "outcome": outcome, **rest}, "an entry")
