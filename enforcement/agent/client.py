"""The two calls to the server. It verifies certificates, and follows neither redirects nor proxy settings."""

import gzip
import ipaddress
import ssl
from collections.abc import Callable, Iterable
from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from pathlib import Path
from typing import TypeVar
from urllib.parse import SplitResult, quote, urlsplit

from capacity.errors import UserError
from capacity.protocol import ENROL_PATH, MAX_REASON_LENGTH, REPORT_PATH, Credential, Enrolment, Reply, Report, Status
from capacity.units import MIB
from enforcement.agent import VERSION, wire
from enforcement.agent.names import valid_name

T = TypeVar("T")

TIMEOUT_SECONDS = 30
_MAX_ANSWER_BYTES = 4 * MIB


class ServerError(Exception):
    """A call that failed. `status` is None where no answer came that could be used."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(valid_name(message, MAX_REASON_LENGTH))
        self.status = status


class Client:
    """Keeps no connection and no secret, so one client can serve many nodes and threads."""

    def __init__(self, url: str, ca_file: Path | None = None, allow_plain_http: bool = False) -> None:
        self.url = url.rstrip("/")
        address = _parse(self.url)
        self._host, self._prefix = address.hostname or "", quote(address.path, safe="/%")
        self._port = address.port or (443 if address.scheme == "https" else 80)
        is_loopback = _is_loopback(self._host)
        if address.scheme == "http" and not (is_loopback or allow_plain_http):
            raise UserError(
                f"{self.url} is plain HTTP, which shows this node's secrets to the network. "
                "Use https://, or pass --allow-plain-http."
            )
        self._tls = _tls_context(ca_file) if address.scheme == "https" else None
        # What a credential is tied to. A server on this machine stays the same server on another port.
        self.identity = ("loopback" if is_loopback else f"{address.scheme}://{self._host}:{self._port}") + self._prefix

    def enrol(self, token: str, name: str, stand_in: bool = False) -> Credential:
        return self._post(ENROL_PATH, token, wire.encode(Enrolment(name, stand_in)), wire.decode_credential)

    def report(self, secret: str, report: Report) -> Reply:
        return self.report_encoded(secret, report.status, map(wire.encode_batch, report.batches))

    def report_encoded(self, secret: str, status: Status, batches: Iterable[bytes]) -> Reply:
        return self._post(REPORT_PATH, secret, wire.encode_report(status, batches), wire.decode_reply)

    def _post(self, path: str, secret: str, body: bytes, decode: Callable[[bytes], T]) -> T:
        headers = {
            "Authorization": f"Bearer {secret}",
            "Content-Type": "application/json",
            "Content-Encoding": "gzip",
            "User-Agent": f"trimtab-agent/{VERSION}",
        }
        try:
            with closing(self._connection()) as connection:
                connection.request("POST", self._prefix + path, gzip.compress(body, compresslevel=3), headers)
                response = connection.getresponse()
                answer = response.read(_MAX_ANSWER_BYTES)
        except ssl.SSLCertVerificationError as error:
            hint = "For a private authority, pass --ca-file"
            raise ServerError(f"The certificate of {self.url} is not trusted: {error.verify_message}. {hint}") from None
        except (OSError, HTTPException) as error:
            raise ServerError(f"Cannot reach {self.url}: {error}") from error
        if response.status >= 300:
            location = response.getheader("Location")
            detail = f"a redirect to {location}, which is not followed" if location else wire.decode_detail(answer)
            raise ServerError(f"{self.url} answered {response.status}: {detail or response.reason}", response.status)
        try:
            return decode(answer)
        except ValueError as error:
            raise ServerError(f"{self.url} did not answer like a Trimtab server: {error}") from error

    def _connection(self) -> HTTPConnection:
        if self._tls:
            return HTTPSConnection(self._host, self._port, timeout=TIMEOUT_SECONDS, context=self._tls)
        return HTTPConnection(self._host, self._port, timeout=TIMEOUT_SECONDS)


def _parse(url: str) -> SplitResult:
    try:
        address = urlsplit(url)
        host = (address.hostname or "").encode("idna")
        is_valid = address.scheme in ("http", "https") and host and address.port != 0 and " " not in url
    except ValueError:
        is_valid = False
    if not is_valid or "@" in address.netloc or address.query or address.fragment or not url.isprintable():
        raise UserError("--server must be a URL such as https://trimtab.example.com, with no user name or query.")
    return address


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _tls_context(ca_file: Path | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise UserError(f"Cannot read certificates from {ca_file}: {error.strerror}.") from error
