"""The protocol's messages as JSON."""

import json
import sys
from collections.abc import Iterable
from dataclasses import fields, is_dataclass
from types import UnionType
from typing import Any, Literal, TypeVar, Union, cast, get_args, get_origin

from capacity.protocol import Batch, Credential, Reply, Status

T = TypeVar("T")

_ENCODER = json.JSONEncoder(default=vars, separators=(",", ":"), allow_nan=False)


def encode(message: object) -> bytes:
    return _ENCODER.encode(message).encode()


def encode_batch(batch: Batch) -> bytes:
    """Track by track, since the encoder holds every number as a string of its own until it is done."""
    tracks = b",".join(map(encode, batch.tracks))
    return b'{"key":%b,"tracks":[%b],"host":%b}' % (encode(batch.key), tracks, encode(batch.host))


def halve_batch(encoded: bytes) -> list[bytes]:
    """Two batches with the same samples, under keys that are the same each time. Nothing for one track alone."""
    try:
        batch = json.loads(encoded)
        key, tracks, host = batch["key"], batch["tracks"], batch["host"]
    except (ValueError, LookupError, TypeError):
        return []
    if len(tracks) + bool(host) < 2:
        return []
    middle = len(tracks) // 2
    return [encode_batch(Batch(f"{key}a", tracks[:middle], host)), encode_batch(Batch(f"{key}b", tracks[middle:]))]


def encode_report(status: Status, encoded_batches: Iterable[bytes]) -> bytes:
    """Spooled batches go out as they are, so that a backlog is never held as objects."""
    return b'{"status":%b,"batches":[%b]}' % (encode(status), b",".join(encoded_batches))


def decode_credential(body: bytes) -> Credential:
    credential = typed(Credential, json.loads(body), "the credential")
    if not is_secret(credential.secret):
        raise ValueError("the secret cannot be sent in a header")
    return credential


def decode_reply(body: bytes) -> Reply:
    """Raises ValueError for anything else, such as a proxy's sign-in page."""
    reply = typed(Reply, json.loads(body, parse_constant=str), "the reply")
    if reply.clock <= 0:
        raise ValueError("clock is not a time")
    return reply


def decode_detail(body: bytes) -> str | None:
    try:
        return typed(str, json.loads(body)["detail"], "detail")
    except (ValueError, LookupError, TypeError):
        return None


def is_secret(text: str) -> bool:
    return bool(text) and all("!" <= each <= "~" for each in text)


def typed(kind: type[T], value: object, name: str) -> T:
    """Parsed JSON as the dataclass `kind`, or a ValueError that names the field. Unknown fields are ignored."""
    return cast(T, _typed(kind, value, name))


def _typed(kind: Any, value: Any, name: str) -> Any:
    origin, parts = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):  # only ever with None
        return None if value is None else _typed(parts[0], value, name)
    if origin in (list, tuple) and isinstance(value, list):
        return origin(_typed(parts[0], each, name) for each in value)
    if origin is dict and isinstance(value, dict):
        return {key: _typed(parts[1], each, name) for key, each in value.items()}
    if isinstance(kind, type) and is_dataclass(kind) and isinstance(value, dict):
        given = [each for each in fields(kind) if each.name in value or each.default is each.default_factory]
        return kind(**{each.name: _typed(each.type, value.get(each.name), each.name) for each in given})
    if kind is float and type(value) in (int, float) and abs(value) < sys.float_info.max:
        return float(value)
    if (origin is Literal and value in parts) or (kind is not float and type(value) is kind):
        return value
    raise ValueError(f"{name} is missing or is not of type {kind.__name__}")
