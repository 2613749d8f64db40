"""This node's credential: got once with a token, kept on disk, and shown only to the server that gave it."""

import logging
import time
from collections.abc import Collection
from pathlib import Path

from capacity.errors import UserError
from capacity.protocol import Reply, Status
from enforcement.agent import state, wire
from enforcement.agent.client import Client, ServerError
from enforcement.agent.schedule import MAX_RETRY_SECONDS

log = logging.getLogger(__name__)

# A stand-in starts with its server. The agent that displaced it earlier gets this long to show that it is still there.
GRACE_SECONDS = MAX_RETRY_SECONDS + 10


class DisplacedError(ServerError):
    """Another agent has the name for which this one stands in."""


class UndecidedError(ServerError):
    """A stand-in does not know yet whether it is needed."""


class Membership:
    def __init__(self, client: Client, path: Path, name: str, token: str | None, is_stand_in: bool = False) -> None:
        self._client, self._path, self._name, self._token = client, path, name, token
        self._is_stand_in = is_stand_in
        self._grace_ends = time.monotonic() + GRACE_SECONDS
        self._secret = self._saved_secret()
        self._must_enrol = self._secret is None
        if self._must_enrol and not token:
            raise UserError(
                f"This node is not enrolled with {client.url}. Set TRIMTAB_TOKEN or pass --token-file; "
                "`trimtab token create --role agent --name NAME` on the server makes a token."
            )

    def report(self, status: Status, batches: Collection[bytes]) -> Reply:
        if self._must_enrol and self._token:
            # If that fails, the old credential gets another try: its refusal may have been a proxy's mistake.
            self._must_enrol = self._secret is None
            self._enrol(self._token)
        assert self._secret
        try:
            reply = self._client.report_encoded(self._secret, status, batches)
        except ServerError as error:
            if error.status == 401 and self._is_stand_in and self._token:
                self._stand_in_again(self._token)
                return self._client.report_encoded(self._secret, status, batches)
            self._must_enrol = error.status == 401
            raise
        self._grace_ends = 0
        return reply

    def _stand_in_again(self, token: str) -> None:
        if time.monotonic() < self._grace_ends:
            raise UndecidedError("Waiting for another agent to report")
        self._enrol(token)

    def _enrol(self, token: str) -> None:
        try:
            self._secret = self._client.enrol(token, self._name, self._is_stand_in).secret
        except ServerError as error:
            raise self._explained(error) from error
        self._must_enrol = False
        state.remember(self._path, {"server": self._client.identity, "name": self._name, "secret": self._secret})
        log.info("Enrolled as %s.", self._name)

    def _explained(self, error: ServerError) -> Exception:
        if error.status == 409 and self._is_stand_in:
            return DisplacedError(f"Another agent reports {self._name}. The local one rests until that one stops")
        # Trying on would take the name in the next outage, from a machine that may be another.
        if error.status == 409 and self._secret is None:
            hint = "If that one has just stopped, try again in a few minutes."
            return UserError(f"Cannot enrol as {self._name}. {str(error).rstrip('.')}. {hint}")
        if error.status in (400, 401, 403) and self._secret is None:
            return UserError(f"Cannot enrol as {self._name} with this token. {error}")
        return ServerError(f"Cannot enrol as {self._name}. {error}")

    def _saved_secret(self) -> str | None:
        saved = state.recall(self._path)
        if not isinstance(saved, dict) or saved.get("server") != self._client.identity:
            return None
        if saved.get("name") != self._name:
            if self._token:
                return None
            log.warning("Still reporting as %s: enrolling as %s needs a token.", saved.get("name"), self._name)
        secret = saved.get("secret")
        return secret if isinstance(secret, str) and wire.is_secret(secret) else None
