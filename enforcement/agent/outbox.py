"""Events, kept on disk until a report that carried them is answered."""

import logging
import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from capacity.protocol import MAX_REASON_LENGTH, Event
from enforcement.agent import state, wire
from enforcement.agent.names import valid_name

log = logging.getLogger(__name__)

EVENTS_PER_REPORT = 100


class Outbox:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        self.on_event: Callable[[], None] = lambda: None
        try:
            self._events = wire.typed(list[Event], state.recall(path) or [], "it")
        except ValueError as error:
            log.warning("Ignoring %s, which this agent does not understand: %s", path, error)
            self._events = []

    def add(
        self,
        change: int,
        kind: Literal["undone", "undo_failed", "reapplied", "fight", "declined", "refused"],
        reason: str,
    ) -> None:
        event = Event(os.urandom(16).hex(), change, kind, valid_name(reason, MAX_REASON_LENGTH))
        log.warning("Change %d, %s: %s", change, kind.replace("_", " "), event.reason)
        with self._lock:
            self._keep([*self._events, event])
        self.on_event()

    def waiting(self) -> list[Event]:
        return self._events[:EVENTS_PER_REPORT]

    def remove(self, delivered: list[Event]) -> None:
        if delivered:
            with self._lock:
                self._keep([event for event in self._events if event not in delivered])

    def _keep(self, events: list[Event]) -> None:
        self._events = events
        state.remember(self._path, [vars(event) for event in events])
