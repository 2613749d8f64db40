"""A plan's nodes by datacenter, before and after. A node keeps its place on both sides."""

from collections import defaultdict
from dataclasses import dataclass

from msgspec.structs import replace

from capacity.fleet.amounts import Amounts, Resource
from capacity.packing.results import Amount, Layout, NodeLoad, Result
from capacity.planning.figures import is_measured

MOST_NAMED = 50
MOST_DENSE = 400
# Each has a sign, so that none is told by its colour alone.
SIGNS = {
    "drained": "\N{MULTIPLICATION SIGN}",
    "overflows": "!",
    "added": "+",
    "ineligible": "\N{EN DASH}",
    "unmeasured": "?",
}


@dataclass(frozen=True)
class Tile:
    node: NodeLoad
    marks: list[str]

    @property
    def sign(self) -> str:
        return "".join(sign for mark, sign in SIGNS.items() if mark in self.marks)

    @property
    def fills(self) -> str:
        """The lengths of its bars, as CSS properties."""
        return "".join(
            f"--{resource}-{measure}:{min(share or 0, 1):.0%};"
            for resource in ("memory", "cpu")
            for measure, share in zip(("asked", "used"), self._shares(resource), strict=True)
        )

    @property
    def caption(self) -> str:
        name = f"{self.node.name} ({', '.join(self.marks)})" if self.marks else self.node.name
        if "drained" in self.marks:
            return name
        return f"{name}\nMemory: {self._words('memory')}\nCPU: {self._words('cpu')}"

    def _words(self, resource: Resource) -> str:
        asked, used = self._shares(resource)
        return f"{asked or 0:.0%} asked, " + ("use not measured" if used is None else f"{used:.0%} used at the peak")

    def _shares(self, resource: Resource) -> tuple[float | None, float | None]:
        def share(part: Amount | None, whole: Amount) -> float | None:
            return _of(part, resource) / _of(whole, resource) if part and _of(whole, resource) else None

        node = self.node
        return share(node.asked, node.schedulable), share(node.risk.peak if node.risk else None, node.physical)


@dataclass(frozen=True)
class Side:
    """One datacenter, before or after."""

    label: str
    tiles: list[Tile]

    @property
    def kept(self) -> list[NodeLoad]:
        return [tile.node for tile in self.tiles if "drained" not in tile.marks]

    @property
    def totals(self) -> list[Amounts]:
        return [self._total("memory"), self._total("cpu")]

    def _total(self, resource: Resource) -> Amounts:
        nodes = self.kept
        used = [_of(node.risk.used, resource) for node in nodes if node.risk]
        return Amounts(
            resource,
            asked=sum(_of(node.asked, resource) for node in nodes),
            used=sum(used) if len(used) == len(nodes) else None,
            capacity=sum(_of(node.schedulable, resource) for node in nodes),
        )


@dataclass(frozen=True)
class NodeMap:
    datacenters: list[tuple[str, Side, Side]]
    density: str
    signs: list[tuple[str, str]]  # of the marks that occur


def map_of(result: Result) -> NodeMap:
    before, after = tiles_of(result)
    places: dict[str, tuple[Side, Side]] = defaultdict(lambda: (Side("Today", []), Side("After", [])))
    for side, tiles in enumerate((before, after)):
        for tile in tiles:
            places[tile.node.datacenter][side].tiles.append(tile)
    density = "named" if len(after) <= MOST_NAMED else "dense" if len(after) <= MOST_DENSE else "dense tiny"
    marks = {mark for tile in before + after for mark in tile.marks}
    signs = [(mark, sign) for mark, sign in SIGNS.items() if mark in marks]
    return NodeMap([(name, *places[name]) for name in sorted(places)], density, signs)


def tiles_of(result: Result) -> tuple[list[Tile], list[Tile]]:
    today, kept = ({node.name for node in layout.nodes} for layout in (result.before, result.after))
    after = [_tile(node, result.after, added=node.name not in today) for node in result.after.nodes]
    after += [_drained(node) for node in result.before.nodes if node.name not in kept]
    before = [_tile(node, result.before, added=False) for node in result.before.nodes]
    return sorted(before, key=_position), sorted(after, key=_position)


def _position(tile: Tile) -> tuple[bool, str]:
    return "added" in tile.marks, tile.node.name


def _tile(node: NodeLoad, layout: Layout, *, added: bool) -> Tile:
    if not is_measured(layout.risk):
        node = replace(node, risk=None)
    marks = {
        "overflows": node.risk and node.risk.memory_overflow_minutes,
        "added": added,
        "ineligible": not node.is_eligible,
        "unmeasured": node.allocations and not node.risk,
    }
    return Tile(node, [mark for mark, holds in marks.items() if holds])


def _drained(node: NodeLoad) -> Tile:
    return Tile(replace(node, allocations=0, asked=Amount(0, 0), risk=None), ["drained"])


def _of(amount: Amount, resource: Resource) -> float:
    return amount.memory_bytes if resource == "memory" else amount.cpu_cores
