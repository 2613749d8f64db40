"""Moves closed samples into the spool, together with what the next agent needs to carry on from them."""

import logging
import os
import threading
from pathlib import Path

from capacity.protocol import Batch
from enforcement.agent import state, wire
from enforcement.agent.clock import Calendar, boot_id
from enforcement.agent.lineage import Past
from enforcement.agent.sampler import Sampler
from enforcement.agent.spool import Spool

log = logging.getLogger(__name__)

TRACKS_PER_BATCH = 250


class Recorder:
    def __init__(self, path: Path, spool: Spool) -> None:
        self._path, self._spool = path, spool
        self._lock = threading.Lock()
        self._calendar = Calendar()
        self.saved_pasts: dict[str, Past] = {}
        if saved := state.recall(path):
            try:
                self._calendar = Calendar(saved["used_spans"])
                if saved["boot"] == boot_id():
                    self.saved_pasts = {place: Past(*past) for place, past in saved["pasts"].items()}
            except (LookupError, TypeError, ValueError, AttributeError):
                log.warning("Ignoring %s, which this agent does not understand.", path)

    def record(self, sampler: Sampler) -> None:
        with self._lock:
            harvest = sampler.harvest()
            if not harvest:
                return
            for track in harvest.tracks:
                track.samples = self._calendar.date(track.samples, harvest.booted_at)
            tracks = [track for track in harvest.tracks if track.samples]
            host = self._calendar.date(harvest.host, harvest.booted_at)
            # Saved first: a crash in between then loses samples, where it could otherwise repeat a time or a kill.
            saved = {"boot": boot_id(), "used_spans": self._calendar.used_spans, "pasts": harvest.pasts}
            state.remember(self._path, saved)
            while tracks or host:
                self._spool.add(wire.encode_batch(Batch(os.urandom(16).hex(), tracks[:TRACKS_PER_BATCH], host)))
                tracks, host = tracks[TRACKS_PER_BATCH:], []
