"""Quantities as people read and type them. Standard library only."""

import math
import re
from decimal import Decimal

from capacity.errors import UserError

KIB, MIB, GIB, TIB = 2**10, 2**20, 2**30, 2**40
MINUTE, HOUR, DAY = 60, 3600, 86400

_BYTE_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12, "ki": KIB, "mi": MIB, "gi": GIB, "ti": TIB}


def parse_bytes(text: str) -> int:
    match = re.fullmatch(r"(\d{1,20}(?:\.\d+)?) ?((?:[kmgt]i?)?)b?", text.strip().lower())
    if not match:
        raise UserError(f"{text!r} is not an amount of memory. Write it like 512MiB or 1.5GiB.")
    return int(Decimal(match[1]) * _BYTE_UNITS[match[2]])


def parse_typed_bytes(text: str) -> int:
    """Only with a unit that cannot be mistaken."""
    if re.fullmatch(r"[\d.]+", text):
        raise UserError(f"Add a unit: {text}MiB or {text}GiB?")
    if re.fullmatch(r"[\d.]+ ?[kmgt]", text, re.IGNORECASE):  # binary to Docker and systemd, decimal elsewhere
        raise UserError(f"Tools differ on what that means: {text.upper()}iB or {text.upper()}B?")
    return parse_bytes(text)


def rounded_up(amount: float) -> int:
    """But not for the error of a division."""
    return math.ceil(round(amount, 6))


def format_bytes(amount: float) -> str:
    """MiB up to 10 GiB, since that is what job files hold."""
    size = abs(amount)
    if size >= 10 * TIB:
        return f"{amount / TIB:,.1f} TiB"
    if size >= 10 * GIB:
        return f"{amount / GIB:,.1f} GiB"
    if 0 < size < MIB:
        return f"{amount / KIB:,.0f} KiB"
    return f"{amount / MIB:,.0f} MiB"


def format_cores(cores: float) -> str:
    size = abs(cores)
    digits = 0 if size >= 100 else 1 if size >= 10 else 2 if size >= 0.1 or size == 0 else 3
    return f"{cores:,.{digits}f}"


def format_duration(seconds: float) -> str:
    for size, name in ((DAY, "days"), (HOUR, "hours"), (MINUTE, "minutes")):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {name}"
    return f"{seconds:.0f} s"
