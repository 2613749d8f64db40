"""Where Nomad is and how to get in, by the variables that its own command reads. No message repeats a value."""

import re
import ssl
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import httpx

from capacity.nomad.errors import NomadError


@dataclass(frozen=True)
class Access:
    url: httpx.URL  # fit to show
    token: str = field(repr=False)
    basic_auth: tuple[str, str] | None = field(repr=False)
    region: str
    server_name: str
    tls: ssl.SSLContext | None


def read_access(variables: Mapping[str, str]) -> Access:
    url = _parse_url(variables.get("NOMAD_ADDR", ""))
    token = variables.get("NOMAD_TOKEN", "").strip()
    if not re.fullmatch(r"[!-~]*", token):
        raise NomadError("NOMAD_TOKEN must be one word of ASCII.")
    user, _, password = variables.get("NOMAD_HTTP_AUTH", "").partition(":")
    user, password = user or url.username, password or url.password
    return Access(
        url=url.copy_with(userinfo=b""),
        token=token,
        basic_auth=(user, password) if user else None,
        region=variables.get("NOMAD_REGION", ""),
        server_name=variables.get("NOMAD_TLS_SERVER_NAME", ""),
        tls=_tls(variables) if url.scheme == "https" else None,
    )


def _parse_url(address: str) -> httpx.URL:
    with suppress(httpx.InvalidURL, ValueError):
        url = httpx.URL(address)
        # An @ further on means that a / or # in a password has pushed part of it there.
        is_whole = b"@" not in url.raw_path and not url.fragment and not url.query
        if url.scheme in ("http", "https") and url.host and is_whole and (url.port or 0) < 2**16:
            return url
    raise NomadError("NOMAD_ADDR must look like https://nomad.example.com:4646.")


def _tls(variables: Mapping[str, str]) -> ssl.SSLContext:
    context = _trust(variables.get("NOMAD_CACERT"), variables.get("NOMAD_CAPATH"))
    if _is_true(variables.get("NOMAD_SKIP_VERIFY", "")):
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    certificate, key = variables.get("NOMAD_CLIENT_CERT"), variables.get("NOMAD_CLIENT_KEY")
    if bool(certificate) != bool(key):
        raise NomadError("Set both NOMAD_CLIENT_CERT and NOMAD_CLIENT_KEY, or neither.")
    if certificate:
        try:
            context.load_cert_chain(certificate, key, password="")  # or OpenSSL would ask at the terminal
        except OSError as error:
            raise NomadError(f"Cannot read NOMAD_CLIENT_CERT and NOMAD_CLIENT_KEY: {error.strerror}.") from None
    return context


def _trust(file: str | None, folder: str | None) -> ssl.SSLContext:
    """Nomad reads every file in the folder, where OpenSSL would look only for hashed names."""
    if not file and not folder:
        return ssl.create_default_context()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        for path in [Path(file)] if file else filter(Path.is_file, Path(folder or "").iterdir()):
            context.load_verify_locations(path)
    except OSError as error:
        raise NomadError(f"Cannot read {'NOMAD_CACERT' if file else 'NOMAD_CAPATH'}: {error.strerror}.") from None
    return context


def _is_true(text: str) -> bool:
    if text.lower() not in ("", "0", "f", "false", "1", "t", "true"):
        raise NomadError("NOMAD_SKIP_VERIFY must be true or false.")
    return text.lower() in ("1", "t", "true")
