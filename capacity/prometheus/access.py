"""Where the server is and how to get in. No message here repeats what it was given, since that may be a secret."""

import os
import re
import ssl
from base64 import b64encode
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import httpx

from capacity.errors import UserError

TOKEN, USER, PASSWORD = (f"TRIMTAB_PROMETHEUS_{name}" for name in ("TOKEN", "USER", "PASSWORD"))


@dataclass(frozen=True)
class Access:
    url: httpx.URL  # fit to show
    parameters: httpx.QueryParams = field(repr=False)
    headers: httpx.Headers = field(repr=False)
    secrets: Sequence[str] = field(repr=False)
    verify: ssl.SSLContext

    def redacted(self, text: str) -> str:
        """One short line, of text that the server or a library wrote."""
        for secret in sorted(filter(None, self.secrets), key=len, reverse=True):
            text = text.replace(secret, "***")
        return " ".join("".join(each if each.isprintable() else " " for each in text).split())[:300]


def read_access(
    address: str,
    headers: Sequence[str] = (),
    token_file: Path | None = None,
    password_file: Path | None = None,
    ca_file: Path | None = None,
) -> Access:
    url = _parse_url(address)
    sent = httpx.Headers([_parse_header(line) for line in headers])
    token = _secret(token_file, TOKEN).strip()
    user, password = url.username or os.environ.get(USER, ""), url.password or _secret(password_file, PASSWORD)
    if sum(map(bool, (token, user or password, "Authorization" in sent))) > 1:
        raise UserError("give Prometheus only one of a token, a user with a password, and an Authorization header.")
    if password and not user:
        raise UserError(f"the password needs a user. Put it in the URL or in {USER}.")
    if not re.fullmatch(r"[!-~]*", token):
        raise UserError("the token must be one word of ASCII.")
    if token or user:
        basic = b64encode(os.fsencode(f"{user}:{password}")).decode()
        sent["Authorization"] = f"Bearer {token}" if token else f"Basic {basic}"
    secrets = [password, *url.params.values(), *(value.rpartition(" ")[2] for value in sent.values())]
    return Access(without_secrets(url), url.params, sent, secrets, _trust(ca_file))


def without_secrets(url: httpx.URL) -> httpx.URL:
    return url.copy_with(userinfo=b"", query=None, fragment=None)


def _parse_url(address: str) -> httpx.URL:
    with suppress(httpx.InvalidURL, ValueError):
        url = httpx.URL(address)
        # An @ further on means that a / or # in the password has pushed part of it there.
        is_whole = b"@" not in url.raw_path and "@" not in url.fragment
        if url.scheme in ("http", "https") and url.host and is_whole and (url.port or 0) < 2**16:
            return url.copy_with(path=url.path.rstrip("/").removesuffix("/api/v1"))
    raise UserError("--prometheus takes a URL such as http://prometheus:9090. Percent-encode a password in it.")


def _parse_header(line: str) -> tuple[str, str]:
    if match := re.fullmatch(r"([\w-]+): *([!-~](?:[ -~]*[!-~])?) *", line, re.ASCII):
        return match[1], match[2]
    raise UserError("--header takes one line of ASCII, such as 'X-Scope-OrgID: team-a'.")


def _secret(path: Path | None, variable: str) -> str:
    try:
        return os.fsdecode(path.read_bytes()).rstrip("\r\n") if path else os.environ.get(variable, "")
    except OSError as error:
        raise UserError(f"cannot read the file that stands in for {variable}: {error.strerror}.") from None


def _trust(ca_file: Path | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise UserError(f"cannot read certificates from {ca_file}: {error.strerror}.") from None
