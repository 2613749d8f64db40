"""Sends one report, and decides what may leave the spool."""

import logging

from capacity.protocol import MAX_REASON_LENGTH, Reply, Status
from enforcement.agent.client import ServerError
from enforcement.agent.membership import Membership
from enforcement.agent.names import valid_name
from enforcement.agent.spool import Spool

log = logging.getLogger(__name__)

# These blame the content. After any other status the same report may well pass later.
_UNACCEPTABLE = (400, 413, 422)


class Uplink:
    def __init__(self, membership: Membership, spool: Spool) -> None:
        self._membership, self._spool = membership, spool
        self._singly_up_to = 0

    def send(self, status: Status) -> Reply:
        chunk = self._spool.oldest(max_bytes=0) if self._singly_up_to else self._spool.oldest()
        try:
            reply = self._membership.report(status, chunk.values())
        except ServerError as error:
            if not chunk or error.status not in _UNACCEPTABLE:
                raise
            # If the status passes alone, a batch was at fault. Sending them one by one finds it.
            reply = self._membership.report(status, [])
            if len(chunk) > 1:
                self._singly_up_to = max(chunk)
                return reply
            _log_refusal(str(error))
        for refusal in reply.refusals:
            _log_refusal(refusal.reason)
        self._spool.remove(chunk)
        if not chunk or max(chunk) >= self._singly_up_to:
            self._singly_up_to = 0
        return reply


def _log_refusal(reason: str) -> None:
    log.warning("The server refused a batch of samples: %s", valid_name(reason, MAX_REASON_LENGTH))
