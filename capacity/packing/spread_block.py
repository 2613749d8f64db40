"""A `spread` block to paste into a job file."""

import re
from collections.abc import Mapping

import numpy as np

_PLAIN_ATTRIBUTE = re.compile(r"\$\{(?:node|attr|meta)(?:\.[A-Za-z_]\w*)+\}", re.ASCII)


def spread_block(attribute: str, weight_by_value: Mapping[str, float]) -> str:
    quoted = f'"{attribute}"' if _PLAIN_ATTRIBUTE.fullmatch(attribute) else _quoted(attribute)
    lines = ["spread {", f"  attribute = {quoted}", "  weight    = 100"]
    # Rounding the running total keeps the sum at 100. Nomad refuses more.
    totals = np.cumsum([0, *weight_by_value.values()])
    for value, percent in zip(weight_by_value, np.diff(np.round(100 * totals / totals[-1])), strict=True):
        lines += ["", f"  target {_quoted(value)} {{", f"    percent = {percent:.0f}", "  }"]
    return "\n".join([*lines, "}", ""])


def _quoted(text: str) -> str:
    """As code points, `$` and `%` can open no template, whatever stands beside them."""
    escaped = (c if c.isprintable() and c not in '"\\$%' else _escaped(ord(c)) for c in text)
    return f'"{"".join(escaped)}"'


def _escaped(code: int) -> str:
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"
