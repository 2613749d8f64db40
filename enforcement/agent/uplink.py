"""Sends one report, and decides what may leave the spool."""

import logging
import time

from capacity.protocol import MAX_REASON_LENGTH, Reply, Status
from capacity.units import MINUTE
from enforcement.agent import wire
from enforcement.agent.client import ServerError
from enforcement.agent.membership import DisplacedError, Membership
from enforcement.agent.names import valid_name
from enforcement.agent.spool import CHUNK_BYTES, Spool

log = logging.getLogger(__name__)

REST_SECONDS = 10 * MINUTE
_TOO_LARGE = 413
# These blame the content, but may be a proxy's. Trimtab itself refuses a batch in its reply, and counts it.
_UNACCEPTABLE = (400, _TOO_LARGE, 422)


class Uplink:
    def __init__(self, membership: Membership, spool: Spool) -> None:
        self._membership, self._spool = membership, spool
        self._max_bytes = CHUNK_BYTES
        self._set_aside: dict[int, float] = {}  # when each batch that did not pass is tried again

    @property
    def has_backlog(self) -> bool:
        return not self._resting().issuperset(self._spool.numbers())

    def send(self, status: Status) -> Reply:
        chunk = self._spool.oldest(self._max_bytes, skip=self._set_aside)
        chunk = chunk or self._spool.oldest(self._max_bytes, skip=self._resting())
        try:
            reply = self._membership.report(status, chunk.values())
        except DisplacedError:
            self._spool.remove(self._spool.numbers())  # the other agent reports the same tasks
            raise
        except ServerError as error:
            if not chunk or error.status not in _UNACCEPTABLE:
                raise
            # If the status passes alone, the batches were in the way.
            reply = self._membership.report(status, [])
            self._send_less(chunk, error)
            return reply
        for refusal in reply.refusals:
            _log_refusal(refusal.reason)
        self._spool.remove(chunk)
        self._set_aside = {each: self._set_aside[each] for each in self._set_aside.keys() & self._spool.numbers()}
        if not self.has_backlog:
            self._max_bytes = CHUNK_BYTES
        return reply

    def _send_less(self, chunk: dict[int, bytes], error: ServerError) -> None:
        self._max_bytes = sum(map(len, chunk.values())) * 2 // 3
        if len(chunk) > 1:
            return
        ((number, batch),) = chunk.items()
        if error.status == _TOO_LARGE and (halves := wire.halve_batch(batch)):
            for half in halves:
                self._spool.add(half)
            self._spool.remove(chunk)
            return
        if not self._set_aside:
            log.warning("%s. Samples that do not pass are kept and tried again later.", str(error).rstrip("."))
        self._set_aside[number] = time.monotonic() + REST_SECONDS

    def _resting(self) -> set[int]:
        now = time.monotonic()
        return {number for number, until in self._set_aside.items() if until > now}


def _log_refusal(reason: str) -> None:
    log.warning("The server refused a batch of samples: %s", valid_name(reason, MAX_REASON_LENGTH))
