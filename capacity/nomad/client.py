"""The one Nomad client. It never repeats a call, since a write that seemed to fail may have been made.

with NomadClient(os.environ) as nomad:
    job = nomad.get(path("job", job_id), namespace="shop")
"""

import ssl
from collections.abc import Mapping
from typing import Any, Self
from urllib.parse import quote

import httpx
import msgspec

from capacity.nomad.access import read_access
from capacity.nomad.errors import RefusedError, UnreachableError, error_for

ALL_NAMESPACES = "*"
PAGE_SIZE = 2000
CONNECT_SECONDS, ANSWER_SECONDS = 3, 20

Json = dict[str, Any]
Parameter = str | int | bool


def path(*parts: str) -> str:
    """Ids may hold slashes, as those of periodic children do, and a `..` must not climb."""
    return "/v1/" + "/".join(quote(part, safe="").replace(".", "%2E") for part in parts)


class NomadClient:
    def __init__(self, variables: Mapping[str, str]) -> None:
        """`variables` are NOMAD_ADDR and its kin."""
        self._access = access = read_access(variables)
        self._http = httpx.Client(
            base_url=access.url,
            headers={"X-Nomad-Token": access.token} if access.token else {},
            auth=access.basic_auth,
            verify=access.tls or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),  # spares loading the system's certificates
            trust_env=False,  # a proxy meant for the internet must not see the token
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def get(self, path: str, **parameters: Parameter) -> Any:
        return _decoded(self._call("GET", path, parameters), Any)

    def post(self, path: str, body: Json | None = None, **parameters: Parameter) -> Any:
        return _decoded(self._call("POST", path, parameters, body), Any)

    def get_all(self, path: str, shape: Any = Any, **parameters: Parameter) -> list[Any]:
        """Every page of a list, or an error. With a `shape`, only its fields are decoded."""
        items: list[Any] = []
        parameters = {"per_page": PAGE_SIZE, **parameters}
        while True:
            response = self._call("GET", path, parameters)
            items += _decoded(response, list[shape] | None) or []
            if not (token := response.headers.get("X-Nomad-NextToken")):
                return items
            if token == parameters.get("next_token"):
                raise RefusedError(f"Nomad gave the same page of {path} twice.")
            parameters["next_token"] = token

    def index_of(self, path: str, after: int = 0, wait_seconds: float = 0, **parameters: Parameter) -> int:
        """The index of a list or an object. A blocking query: it waits that long for it to pass `after`."""
        blocking: Json = {"index": after, "wait": f"{wait_seconds * 1000:.0f}ms"} if after and wait_seconds else {}
        response = self._call("GET", path, {"per_page": 1, **blocking, **parameters}, wait_seconds=wait_seconds)
        index = response.headers.get("X-Nomad-Index", "")
        if not index.isdecimal():
            raise RefusedError(f"The answer to {path} is not Nomad's. Check NOMAD_ADDR.")
        return int(index)

    def _call(
        self, method: str, path: str, parameters: Json, body: Json | None = None, wait_seconds: float = 0
    ) -> httpx.Response:
        access = self._access
        try:
            response = self._http.request(
                method,
                path,
                params=parameters | ({"region": access.region} if access.region else {}),
                json=body,
                timeout=httpx.Timeout(ANSWER_SECONDS + wait_seconds, connect=CONNECT_SECONDS),
                extensions={"sni_hostname": access.server_name} if access.server_name else {},
            )
        except (httpx.HTTPError, ssl.SSLError) as error:
            reason = self._redacted(str(error)) or type(error).__name__
            never_sent = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
            raise UnreachableError(f"Cannot reach Nomad at {access.url}: {reason}", never_sent) from None
        if not response.is_success:
            raise error_for(f"{method} {path}", response.status_code, self._redacted(response.text))
        return response

    def _redacted(self, text: str) -> str:
        for secret in filter(None, (self._access.token, (self._access.basic_auth or ("", ""))[1])):
            text = text.replace(secret, "***")
        return " ".join("".join(each if each.isprintable() else " " for each in text[:2000]).split())[:500]


def _decoded(response: httpx.Response, shape: Any) -> Any:
    try:
        return msgspec.json.decode(response.content or b"null", type=shape)
    except msgspec.DecodeError as error:
        raise RefusedError(f"The answer to {response.url.path} is not Nomad's: {error}. Check NOMAD_ADDR.") from None
