"""The operators of constraints and affinities. `None` is an attribute that a node lacks."""

import re
from collections.abc import Callable, Sequence
from functools import partial

import polars as pl

from capacity.packing.scheduler.versions import ORDERS, is_within

_INTEGER = re.compile(r"[+-]?[0-9]{1,18}")
_FLOAT = re.compile(r"[+-]?(([0-9]+(\.[0-9]*)?|\.[0-9]+)(e[+-]?[0-9]+)?|inf|infinity|nan)", re.IGNORECASE)


def holds(operator: str, lefts: Sequence[str | None], right: str | None) -> list[bool] | None:
    """For each of `lefts`, or `None` if there is no telling."""
    if operator in ("!=", "not"):
        return [(left or "") != (right or "") for left in lefts]
    if operator in ("is_set", "is_not_set"):
        return [(left is not None) == (operator == "is_set") for left in lefts]
    if operator != "regexp" and operator not in _TESTS:
        return None
    if right is None:
        return [False] * len(lefts)
    if operator == "regexp":
        return _search(lefts, right)
    return [left is not None and _TESTS[operator](left, right) for left in lefts]


def _search(texts: Sequence[str | None], pattern: str) -> list[bool] | None:
    """Polars' patterns are close to Go's and, unlike Python's, cannot be made to run for hours."""
    try:
        return pl.Series(texts, dtype=pl.String).str.contains(pattern).fill_null(False).to_list()
    except pl.exceptions.PolarsError:
        return None


def _is_in_order(sign: str, left: str, right: str) -> bool:
    for pattern, number in ((_INTEGER, int), (_FLOAT, float)):
        if pattern.fullmatch(left) and pattern.fullmatch(right):
            return ORDERS[sign](number(left), number(right))
    return ORDERS[sign](left, right)


def _items(text: str) -> set[str]:
    return {item.strip() for item in text.split(",")}


_TESTS: dict[str, Callable[[str, str], bool]] = {
    **dict.fromkeys(("=", "==", "is"), str.__eq__),
    **{sign: partial(_is_in_order, sign) for sign in ORDERS},
    **dict.fromkeys(("set_contains", "set_contains_all"), lambda left, right: _items(left) >= _items(right)),
    "set_contains_any": lambda left, right: bool(_items(left) & _items(right)),
    "version": partial(is_within, is_semver=False),
    "semver": partial(is_within, is_semver=True),
}
