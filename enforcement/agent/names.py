"""Names and keys that the protocol accepts, whatever the kernel handed over."""

import hashlib

from capacity.protocol import MAX_NAME_LENGTH


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def valid_name(raw: str, max_length: int = MAX_NAME_LENGTH) -> str:
    """Escapes what cannot be printed. Names that are cut short stay apart by a digest of the whole."""
    name = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in raw).strip() or "unnamed"
    return name if len(name) <= max_length else f"{name[: max_length - 9]}~{digest(raw)[:8]}"
