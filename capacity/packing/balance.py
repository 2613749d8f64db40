"""Shares of the asked memory by a node attribute, against a target."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from capacity.packing.idle import idle_places
from capacity.packing.ledger import Ledger
from capacity.packing.mobility import Apartness, what_pins
from capacity.packing.model import Algorithm
from capacity.packing.results import Balance, Move, Share, SpreadAdvice
from capacity.packing.scenario import BalanceTarget
from capacity.packing.scheduler.spreading import spread_blocks
from capacity.packing.spread_block import spread_block

UNSET = "(not set)"
NEAR_ENOUGH = 0.02  # of the whole
MOST_MOVES, MOST_SPREADS, MOST_TARGETS = 100, 10, 20

Shares = NDArray[np.float64]  # by value


def balance(ledger: Ledger, target: BalanceTarget, algorithm: Algorithm) -> Balance:
    held = [ledger.attribute(h, target.attribute) or UNSET for h in range(len(ledger.hosts))]
    values = sorted({*held, *target.percent_by_value})
    codes = np.array(list(map({value: code for code, value in enumerate(values)}.__getitem__, held)))
    wanted = _wanted(ledger, values, codes, target)
    mover = _Mover(ledger.copy(), codes, wanted)
    before, moves = mover.shares(), mover.moves()
    percents = (np.round(100 * each, 1).tolist() for each in (wanted, before, mover.shares()))
    shares = [Share(*row) for row in zip(values, *percents, strict=True)]
    spreads = _spreads(ledger, target.attribute, values, codes, wanted)
    return Balance(target.attribute, shares, moves, spreads, *idle_places(ledger, algorithm))


def _wanted(ledger: Ledger, values: list[str], codes: np.ndarray, target: BalanceTarget) -> Shares:
    """What the target leaves over goes to the values that it does not name, by their eligible capacity."""
    named = np.array([target.percent_by_value.get(value, 0) / 100 for value in values])
    capacity = np.bincount(codes, ledger.memory_mib * [host.is_eligible for host in ledger.hosts], len(values))
    capacity *= [value not in target.percent_by_value for value in values]
    return _normalised(named + max(0, 1 - named.sum()) * _normalised(capacity))


def _normalised(amounts: np.ndarray) -> Shares:
    shares: Shares = amounts / (amounts.sum() or 1.0)
    return shares


class _Mover:
    def __init__(self, ledger: Ledger, codes: np.ndarray, wanted: Shares) -> None:
        self._ledger, self._codes, self._apartness = ledger, codes, Apartness(ledger)
        self._asked = np.zeros(len(wanted))
        self._movable: list[list[tuple[int, int, int]]] = [[] for _ in wanted]  # MiB, group and host, by value
        for g, (group, places) in enumerate(zip(ledger.groups, ledger.placement(), strict=True)):
            if not group.is_system:
                np.add.at(self._asked, codes[places], group.size.memory_mib)
                for h in places if group.size.memory_mib and not what_pins(group) else ():
                    self._movable[codes[h]].append((group.size.memory_mib, g, h))
        for each in self._movable:
            each.sort()
        self._due = wanted * self._asked.sum()

    def shares(self) -> Shares:
        return _normalised(self._asked)

    def moves(self) -> list[Move]:
        """The largest allocation that helps goes first. One that cannot help is not looked at again."""
        moves: list[Move] = []
        while len(moves) < MOST_MOVES:
            over = self._asked - self._due
            sources = [code for code in np.flatnonzero(over > 0).tolist() if self._movable[code]]
            if not sources or np.abs(over).max() <= NEAR_ENOUGH * self._due.sum():
                break
            source = max(sources, key=lambda code: over[code])
            while self._movable[source]:
                if move := self._move(*self._movable[source].pop(), over):
                    moves.append(move)
                    break
        return moves

    def _move(self, memory_mib: int, g: int, h: int, over: Shares) -> Move | None:
        ledger, codes = self._ledger, self._codes
        # It may overshoot by a third: any more, and a smaller one would do better.
        helps = (over < 0) & (memory_mib <= 0.75 * (over[codes[h]] - over))
        if not helps.any():
            return None
        ledger.remove(g, h)
        hosts = np.flatnonzero(self._apartness.narrowed(ledger, g, ledger.fitting(g) & helps[codes]))
        target = int(hosts[np.lexsort((-ledger.free_memory_mib[hosts], over[codes[hosts]]))[0]]) if len(hosts) else h
        ledger.add(g, target)
        if target == h:
            return None
        self._asked[codes[h]] -= memory_mib
        self._asked[codes[target]] += memory_mib
        return Move(ledger.groups[g].label, ledger.hosts[h].name, ledger.hosts[target].name)


def _spreads(
    ledger: Ledger, attribute: str, values: list[str], codes: np.ndarray, wanted: Shares
) -> list[SpreadAdvice]:
    """For the services with the most memory in the wrong place, each over the values that it may run on."""
    wanted = wanted * [value != UNSET for value in values]
    misplaced, targets = Counter[str](), dict[str, Shares]()
    for g, group in enumerate(ledger.groups):
        held = ledger.hosts_of(g)
        is_spread = any(block.get("Attribute") == attribute for block in spread_blocks(group))
        if group.type != "service" or group.count < 2 or not held or is_spread:
            continue
        shares = _normalised(wanted * (np.bincount(codes, ledger.feasible(g), len(values)) > 0))
        counts = np.bincount(codes[list(held)], list(held.values()), len(values))
        excess = int(np.floor(np.maximum(counts - shares * counts.sum() + 1e-9, 0)).sum())
        if excess and 1 < np.count_nonzero(shares) <= MOST_TARGETS:
            misplaced[group.job] += excess * group.size.memory_mib
            targets.setdefault(group.job, shares)
    return [
        SpreadAdvice(
            job, spread_block(attribute, {v: share for v, share in zip(values, targets[job], strict=True) if share})
        )
        for job, _ in misplaced.most_common(MOST_SPREADS)
    ]
