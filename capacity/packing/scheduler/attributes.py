"""What `${...}` stands for on each host, and which hosts meet a constraint."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from capacity.packing.model import Host
from capacity.packing.scheduler.blocks import Constraint, at
from capacity.packing.scheduler.operators import holds

Mask = NDArray[np.bool_]
Numbers = NDArray[np.int64]

_FIELDS = {
    "${node.unique.id}": "id",
    "${node.datacenter}": "datacenter",
    "${node.class}": "node_class",
    "${node.pool}": "pool",
}


def attribute_of(host: Host, target: str) -> str | None:
    """Text that is no `${...}` stands for itself."""
    if not target.startswith("${"):
        return target
    if target == "${node.unique.name}":  # the host's own may be longer, to tell it from a namesake
        return str(host.spec.get("Name") or host.name)
    if target in _FIELDS:
        return str(getattr(host, _FIELDS[target]))
    kind, _, name = target[2:].removesuffix("}").partition(".")
    value = at(host.spec, {"attr": "Attributes", "meta": "Meta"}.get(kind, ""), name)
    return None if value is None else str(value)


class Column(NamedTuple):
    values: list[str | None]  # each once; the first is `None`, for hosts that lack it
    codes: Numbers  # by host, the index of its value

    def where(self, test: Callable[[str], bool]) -> Mask:
        return np.array([value is not None and test(value) for value in self.values])[self.codes]


class Attributes:
    def __init__(self, hosts: Sequence[Host]) -> None:
        self.hosts = hosts
        self.column, self.meeting = cache(self._column), cache(self._meeting)

    def where(self, test: Callable[[Host], bool]) -> Mask:
        return np.fromiter(map(test, self.hosts), bool, len(self.hosts))

    def _column(self, target: str, read: Callable[[Host, str], str | None] = attribute_of) -> Column:
        known: dict[str | None, int] = {None: 0}
        codes = [known.setdefault(read(host, target), len(known)) for host in self.hosts]
        return Column(list(known), np.array(codes, np.int64))

    def _meeting(self, constraint: Constraint) -> Mask | None:
        """`None` if it cannot be evaluated."""
        left, right = self.column(constraint.left), self.column(constraint.right)
        meeting = np.zeros(len(self.hosts), bool)
        for code in np.unique(right.codes):
            chosen = right.codes == code
            present, places = np.unique(left.codes[chosen], return_inverse=True)
            found = holds(constraint.operator, [left.values[each] for each in present], right.values[code])
            if found is None:
                return None
            meeting[chosen] = np.array(found)[places]
        return meeting
