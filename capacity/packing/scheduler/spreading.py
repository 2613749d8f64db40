"""The boost that `spread` blocks give a host, by how many of the group's allocations share its value."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from capacity.packing.model import Group
from capacity.packing.scheduler.attributes import Attributes, Column, Numbers
from capacity.packing.scheduler.blocks import Block, listed

Scores = NDArray[np.float64]
WORST = -1.0
_POOL = 1


def spread_blocks(group: Group) -> list[Block]:
    return listed(group.spec, "Spreads") + listed(group.job_spec, "Spreads")


def spread_weight(group: Group) -> int:
    return sum(map(_weight, spread_blocks(group)))


def has_zero_target(group: Group) -> bool:
    return any(0 in _percents(block).values() for block in spread_blocks(group))


def _weight(block: Block) -> int:
    return block.get("Weight") or 50


class Spread(ABC):
    """Counts by value. Code 0 is for hosts that lack the attribute."""

    def __init__(self, column: Column) -> None:
        self.codes = column.codes

    @abstractmethod
    def add(self, h: int, count: int = 1) -> None: ...

    @abstractmethod
    def _boosts(self) -> Scores:
        """By code."""

    def of(self, hosts: Numbers) -> Scores:
        return self._boosts()[self.codes[hosts]]


class EvenSpread(Spread):
    """Nomad knows only of the values that are in use, so an unused one gets a boost of 1."""

    def __init__(self, column: Column, is_pooled: bool) -> None:
        super().__init__(column)
        self._counted_as, self._used = column.codes, np.zeros(len(column.values) + 1)
        if is_pooled:  # it counts the pool, but looks up the host's own value, and so finds none
            self.codes = np.where(column.codes == _POOL, len(column.values), column.codes)

    def add(self, h: int, count: int = 1) -> None:
        if code := self._counted_as[h]:
            self._used[code] += count

    def _boosts(self) -> Scores:
        in_use = self._used[self._used.nonzero()]
        if len(in_use):
            least, most = in_use.item(in_use.argmin()), in_use.item(in_use.argmax())
            boosts: Scores = (least - self._used) / least
            boosts[self._used == least] = WORST if least == most else (most - least) / least
        else:
            boosts = self._used.copy()
        boosts[0] = WORST
        return boosts


class TargetSpread(Spread):
    def __init__(self, column: Column, percents: Mapping[str, int], count: int, share: float) -> None:
        super().__init__(column)
        desired = {value: percent / 100 * count for value, percent in percents.items()}
        if 0 < (total := sum(desired.values())) < count:
            desired["*"] = count - total
        self._desired = [None if each is None else desired.get(each, desired.get("*")) for each in column.values]
        self._used, self._share = [0] * len(column.values), share

    def add(self, h: int, count: int = 1) -> None:
        self._used[self.codes[h]] += count

    def _boosts(self) -> Scores:
        pairs = zip(self._desired, self._used, strict=True)
        boosts = np.array(
            [(desired - (used + 1)) / desired * self._share if desired else WORST for desired, used in pairs]
        )
        if 0 in self._desired:  # a target of 0% ranks with the worst
            boosts[[desired == 0 for desired in self._desired]] = boosts.min()
        return boosts


def spreads_of(group: Group, attributes: Attributes, total_weight: int) -> Iterator[Spread]:
    """Of two blocks on one attribute, the job's sets the targets of both, and each pools by its own."""
    blocks = spread_blocks(group)
    ruling = {block["Attribute"]: block for block in blocks}
    for block in blocks:
        column, rule = attributes.column(block["Attribute"]), ruling[block["Attribute"]]
        if own := _percents(block):
            column = _pooled(column, own)
        if percents := _percents(rule):
            yield TargetSpread(column, percents, group.count, _weight(rule) / total_weight)
        else:
            yield EvenSpread(column, bool(own))


def _percents(block: Block) -> dict[str, int]:
    return {each.get("Value") or "": each.get("Percent") or 0 for each in listed(block, "SpreadTarget")}


def _pooled(column: Column, targets: Iterable[str]) -> Column:
    """All values that are no target count as one, "*"."""
    code_of = {value: code for code, value in enumerate(dict.fromkeys([None, "*", *targets]))}
    return Column(list(code_of), np.array([code_of.get(value, _POOL) for value in column.values])[column.codes])
