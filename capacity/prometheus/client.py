"""One request to Prometheus's HTTP API, and what its failures mean."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Literal, TypeVar

import httpx
import msgspec

from capacity.errors import UserError
from capacity.prometheus.access import PASSWORD, TOKEN, USER, Access, without_secrets
from capacity.units import MIB

RETRY_PAUSES_SECONDS = (1, 4, 15)
MAX_ANSWER_BYTES = 256 * MIB
# Prometheus gives up on a query after two minutes, and its own word is better than ours.
_TIMEOUT = httpx.Timeout(130, connect=10)
# As Prometheus, Thanos, Mimir and VictoriaMetrics put it.
_TOO_MUCH = re.compile(r"too many samples|timed out|timeout|exceed|cannot select more", re.IGNORECASE)

T = TypeVar("T")


class TooMuchError(UserError):
    """A smaller query may succeed."""


class _PassingError(UserError):
    """The same query may succeed later."""


class _Answer(msgspec.Struct):
    status: Literal["success", "error"]
    data: msgspec.Raw = msgspec.Raw(b"null")
    error: str = ""
    warnings: list[str] | None = None


class Client:
    def __init__(self, access: Access) -> None:
        self.url, self._access = access.url, access
        self._has_answered = False
        self._http = httpx.Client(
            base_url=access.url,
            params=access.parameters,
            headers=access.headers,
            verify=access.verify,
            timeout=_TIMEOUT,
            follow_redirects=False,  # a header of the user's would go along
        )

    def close(self) -> None:
        self._http.close()

    def ask(self, endpoint: str, form: Mapping[str, str | int], shape: type[T]) -> T:
        for pause in RETRY_PAUSES_SECONDS:
            with suppress(_PassingError):
                return self._ask_once(endpoint, form, shape)
            time.sleep(pause)
        return self._ask_once(endpoint, form, shape)

    def _ask_once(self, endpoint: str, form: Mapping[str, str | int], shape: type[T]) -> T:
        response, body = self._post(endpoint, form)
        self._check_admitted(response)
        with suppress(msgspec.DecodeError):
            answer = msgspec.json.decode(body, type=_Answer)
            self._has_answered = True
            if answer.status == "error":
                raise self._failure(response, answer.error)
            if answer.warnings:  # part of the data is missing, and would never be asked for again
                raise _PassingError(f"{self.url} answered only in part: {self._access.redacted(answer.warnings[0])}")
            return msgspec.json.decode(answer.data, type=shape)
        if response.is_server_error or response.status_code in (413, 429):
            raise self._failure(response, httpx.codes.get_reason_phrase(response.status_code))
        raise UserError(f"{self.url} does not answer as Prometheus does (HTTP {response.status_code}). Check its path.")

    def _post(self, endpoint: str, form: Mapping[str, str | int]) -> tuple[httpx.Response, bytearray]:
        body = bytearray()
        try:
            with self._http.stream("POST", f"api/v1/{endpoint}", data=form) as response:
                for chunk in response.iter_bytes():
                    body += chunk
                    if len(body) > MAX_ANSWER_BYTES:
                        raise TooMuchError(f"{self.url} sent over {MAX_ANSWER_BYTES // MIB} MiB in one answer.")
        except httpx.ReadTimeout:
            raise TooMuchError(f"{self.url} did not answer in time.") from None
        except httpx.RequestError as error:
            hint = " Name its authority with --ca-file." if "CERTIFICATE_VERIFY_FAILED" in str(error) else ""
            kind = _PassingError if self._has_answered else UserError
            raise kind(f"cannot reach {self.url}: {self._access.redacted(str(error)).rstrip('.')}.{hint}") from None
        return response, body

    def _check_admitted(self, response: httpx.Response) -> None:
        if response.status_code in (401, 403):
            raise UserError(
                f"{self.url} refused access (HTTP {response.status_code}). Check {TOKEN}, "
                f"or {USER} and {PASSWORD}, and any tenant --header."
            )
        if response.next_request:
            target = self._access.redacted(str(without_secrets(response.next_request.url)).partition("/api/v1")[0])
            raise UserError(f"{self.url} redirects to {target}. If that is Prometheus, give that URL.")

    def _failure(self, response: httpx.Response, reason: str) -> UserError:
        status = response.status_code
        message = f"{self.url} failed a query (HTTP {status}): {self._access.redacted(reason)}"
        if status == 413 or (status != 429 and _TOO_MUCH.search(reason)):
            return TooMuchError(message)
        return _PassingError(message) if status == 429 or response.is_server_error else UserError(message)
