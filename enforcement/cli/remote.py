"""Reaching the server, as the agent does: certificates are verified, and no redirect or proxy is followed."""

import argparse
import json
import os
import ssl
from contextlib import closing
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from capacity.errors import UserError
from enforcement.agent import wire
from enforcement.agent.client import Client

Json = dict[str, Any]
PAGE_SIZE = 500


class UnreachableError(UserError):
    pass


class Server(Client):
    def __init__(self, arguments: argparse.Namespace) -> None:
        if not (url := arguments.server or os.environ.get("TRIMTAB_SERVER")):
            raise UserError("Name the server with --server or TRIMTAB_SERVER.")
        super().__init__(url, arguments.ca_file, allow_plain_http=True)
        if self.identity.startswith("http:") and not arguments.allow_plain_http:
            raise UserError(f"{self.url} is plain HTTP, which shows your token to the network. Use https://.")
        self._token = _token(arguments.token_file)

    def get(self, path: str, **filters: object) -> Json:
        return self.call("GET", f"{path}?{urlencode({k: v for k, v in filters.items() if v}, doseq=True)}")

    def post(self, path: str, **body: object) -> Json:
        return self.call("POST", path, {name: value for name, value in body.items() if value is not None})

    def rows(self, path: str, most: int, **filters: object) -> tuple[list[Json], int]:
        """The first of a list, and how many it has."""
        rows: list[Json] = []
        size = min(most, PAGE_SIZE)
        while True:
            page = self.get(path, page=len(rows) // size + 1, page_size=size, **filters)
            rows += page["results"]
            if not page["next"] or len(rows) >= most:
                return rows[:most], page["count"]

    def workload_id(self, word: str, environment: str | None) -> int:
        if word.isascii() and word.isdecimal():
            return int(word)
        found = self.get("workloads/", name=word, environment=environment)["results"] if word.strip() else []
        if not found:
            raise UserError(f"No workload is called {word!r}{f' in {environment}' if environment else ''}.")
        if len(found) > 1:
            places = " and ".join(each["environment"] for each in found)
            raise UserError(f"{word!r} exists in {places}. Choose with --environment.")
        return int(found[0]["id"])

    def call(self, method: str, path: str, body: Json | None = None) -> Json:
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        content = None if body is None else json.dumps(body)
        try:
            with closing(self._connection()) as connection:
                connection.request(method, f"{self._prefix}/api/v1/{path}", content, headers)
                response = connection.getresponse()
                answer = response.read()
        except ssl.SSLCertVerificationError as error:
            hint = "For a private authority, pass --ca-file."
            raise UserError(f"The certificate of {self.url} is not trusted: {error.verify_message}. {hint}") from None
        except (OSError, HTTPException) as error:
            doubt = "" if method == "GET" or isinstance(error, ConnectionRefusedError) else " It may have acted."
            raise UnreachableError(f"Cannot reach {self.url}: {error}.{doubt}") from None
        if response.status >= 500:
            raise UnreachableError(f"{self.url} answered {response.status} {response.reason}.")
        try:
            decoded = dict(json.loads(answer))
        except (ValueError, TypeError):
            raise UserError(f"{self.url} answered {response.status}, and not like a Trimtab server.") from None
        if response.status >= 300:
            raise UserError(complaint(decoded))
        return decoded


def complaint(detail: object) -> str:
    if isinstance(detail, dict):
        unnamed = ("detail", "non_field_errors")
        return " ".join(f"{name}: " * (name not in unnamed) + complaint(each) for name, each in detail.items())
    return " ".join(map(complaint, detail)) if isinstance(detail, list) else str(detail)


def _token(path: Path | None) -> str:
    try:
        token = (path.read_text(errors="replace") if path else os.environ.get("TRIMTAB_TOKEN", "")).strip()
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None
    if not wire.is_secret(token):
        raise UserError(f"{path or 'TRIMTAB_TOKEN, or a --token-file,'} must hold your API token and nothing else.")
    return token
