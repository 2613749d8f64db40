"""The `version` and `semver` operators."""

import operator
import re
from collections.abc import Callable
from typing import Any, NamedTuple

ORDERS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}

_LABEL = r"[0-9A-Za-z~-]+(?:\.[0-9A-Za-z~-]+)*"
_VERSION = re.compile(rf"v?([0-9]{{1,18}}(?:\.[0-9]{{1,18}})*)(?:(?:-|(?=[A-Za-z~]))({_LABEL}))?(?:\+{_LABEL})?")
_BOUND = re.compile(r"(~>|[<>!]=|[<>=]?)\s*(.*)", re.DOTALL)


class _Version(NamedTuple):
    numbers: tuple[int, ...]
    prerelease: str

    def rank(self, length: int) -> tuple[Any, ...]:
        labels = [(0, len(part), part) if part.isdecimal() else (1, 0, part) for part in self.prerelease.split(".")]
        return self.numbers + (0,) * (length - len(self.numbers)), not self.prerelease, labels


def is_within(text: str, bounds: str, is_semver: bool) -> bool:
    """`bounds` are like ">= 1.2, < 2". What cannot be read matches nothing, as in Nomad."""
    version = _parse(text)
    return version is not None and all(_meets(version, bound.strip(), is_semver) for bound in bounds.split(","))


def _parse(text: str) -> _Version | None:
    match = _VERSION.fullmatch(text)
    return _Version(tuple(map(int, match[1].split("."))), match[2] or "") if match else None


def _meets(version: _Version, text: str, is_semver: bool) -> bool:
    sign, rest = _BOUND.findall(text)[0]
    if (bound := _parse(rest)) is None:
        return False
    length = max(len(version.numbers), len(bound.numbers))
    ours, theirs = version.rank(length), bound.rank(length)
    if sign in ("", "=", "!="):
        return (ours == theirs) is not (sign == "!=")
    if version.prerelease and not is_semver and not (bound.prerelease and ours[0] == theirs[0]):
        return False  # `version` orders a prerelease only among those of the same release
    if sign != "~>":
        return ORDERS[sign](ours, theirs)
    fixed = len(bound.numbers) - 1
    is_alike = bool(version.prerelease) == bool(bound.prerelease) and ours[0][:fixed] == theirs[0][:fixed]
    return not is_semver and is_alike and ours >= theirs
