"""This node's credential: got once with a token, kept on disk, and shown only to the server that gave it."""

import logging
from collections.abc import Iterable
from pathlib import Path

from capacity.errors import UserError
from capacity.protocol import Reply, Status
from enforcement.agent import state, wire
from enforcement.agent.client import Client, ServerError

log = logging.getLogger(__name__)


class Membership:
    def __init__(self, client: Client, path: Path, name: str, token: str | None) -> None:
        self._client, self._path, self._name, self._token = client, path, name, token
        self._secret = self._saved_secret()
        self._must_enrol = self._secret is None
        if self._must_enrol and not token:
            raise UserError(
                f"This node is not enrolled with {client.url}. Set TRIMTAB_TOKEN or pass --token-file; "
                "`trimtab token create --role agent --name NAME` on the server makes a token."
            )

    def report(self, status: Status, batches: Iterable[bytes]) -> Reply:
        if self._must_enrol and self._token:
            # If that fails, the old credential gets another try: its refusal may have been a proxy's mistake.
            self._must_enrol = self._secret is None
            self._enrol(self._token)
        assert self._secret
        try:
            return self._client.report_encoded(self._secret, status, batches)
        except ServerError as error:
            self._must_enrol = error.status == 401
            raise

    def _enrol(self, token: str) -> None:
        try:
            self._secret = self._client.enrol(token, self._name).secret
        except ServerError as error:
            if self._secret is None and error.status in (400, 401, 403):
                raise UserError(f"Cannot enrol as {self._name} with this token. {error}") from error
            raise ServerError(f"Cannot enrol as {self._name}. {error}") from error
        self._must_enrol = False
        state.remember(self._path, {"server": self._client.identity, "name": self._name, "secret": self._secret})
        log.info("Enrolled as %s.", self._name)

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
