"""The protocol's messages as JSON."""

import json
import math
from collections.abc import Iterable
from typing import Any, TypeVar

from capacity.protocol import REPORT_SECONDS, Batch, Credential, Order, Refusal, Reply, Status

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
    secret = _get(json.loads(body), "secret", str)
    if not is_secret(secret):
        raise ValueError("the secret cannot be sent in a header")
    return Credential(secret)


def decode_reply(body: bytes) -> Reply:
    """Raises ValueError for anything else, such as a proxy's sign-in page."""
    reply = json.loads(body, parse_constant=str)
    clock = _get(reply, "clock", float)
    if not 0 < clock < math.inf:
        raise ValueError("clock is not a time")
    return Reply(
        clock,
        _get(reply, "report_seconds", int, REPORT_SECONDS),
        [
            Order(_get(each, "id", int), _get(each, "task_key", str), _get(each, "memory_max_bytes", int))
            for each in _get(reply, "orders", list, [])
        ],
        [Refusal(_get(each, "batch", int), _get(each, "reason", str)) for each in _get(reply, "refusals", list, [])],
    )


def decode_detail(body: bytes) -> str | None:
    try:
        return _get(json.loads(body), "detail", str)
    except ValueError:
        return None


def is_secret(text: str) -> bool:
    return bool(text) and all("!" <= each <= "~" for each in text)


def _get(message: Any, key: str, kind: type[T], default: T | None = None) -> T:
    value = message.get(key, default) if isinstance(message, dict) else None
    if kind is float and type(value) is int:
        value = float(value)
    if isinstance(value, bool) or not isinstance(value, kind):
        raise ValueError(f"{key} is missing or is not of type {kind.__name__}")
    return value
