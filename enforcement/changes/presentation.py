"""New numbers beside the old, as pages, the API and the command line show them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from capacity.fleet.amounts import Resource, Unit, unit_for
from capacity.fleet.templatetags.quantities import MINUS
from enforcement.changes.numbers import NAMES, in_words, size_of
from enforcement.changes.routes.job.converting import Ask

_PLAIN_UNITS = {"weight": Unit(""), "seconds": Unit("s")}


@dataclass(frozen=True)
class Line:
    """One number, of one instance."""

    name: str
    current: Sequence[float | None]  # several where instances differ, and none where nothing came before
    proposed: float | None
    instance_count: int = 1
    ask: Ask | None = None  # of a Nomad job, whose file holds MHz

    @property
    def label(self) -> str:
        return NAMES[self.name].label

    @property
    def unit(self) -> str:
        return NAMES[self.name].unit

    @property
    def difference(self) -> float | None:
        if len(self.current) != 1 or (NAMES[self.name].is_limit and None in (self.current[0], self.proposed)):
            return None
        return size_of(self.name, self.proposed) - size_of(self.name, self.current[0])

    @property
    def percent(self) -> float | None:
        if self.difference is None or not (before := size_of(self.name, self.current[0])):
            return None
        return round(100 * self.difference / before, 1)

    @property
    def total_difference(self) -> float | None:
        adds_up = self.unit in ("bytes", "cores")
        return self.difference * self.instance_count if adds_up and self.difference is not None else None

    @cached_property
    def words(self) -> dict[str, str]:
        """All in one unit. Empty is nothing to say."""
        return {
            "current": " to ".join(dict.fromkeys(map(self._amount, [*self.current[:1], *self.current[-1:]]))),
            "proposed": self._amount(self.proposed),
            "difference": "varies" if len(self.current) > 1 else self._signed(self.difference),
            "percent": "" if self.percent is None else f"{self.percent:+,.0f}%".replace("-", MINUS),
            "total_difference": self._signed(self.total_difference),
            "in_mhz": " → ".join(filter(None, map(self._in_mhz, [*self.current, self.proposed]))),
        }

    @cached_property
    def _unit(self) -> Unit:
        resource: Resource = "cpu" if self.unit == "cores" else "memory"
        # By the least, or a small step beside a large amount would be rounded away.
        least = min(filter(None, [*self.current, self.proposed, abs(self.difference or 0) * 20]), default=None)
        return _PLAIN_UNITS.get(self.unit) or unit_for(resource, least)

    def _amount(self, value: float | None) -> str:
        return in_words(self.name, None) if value is None else f"{self._unit.number(value)} {self._unit.name}".strip()

    def _signed(self, value: float | None) -> str:
        return "" if value is None else (MINUS if value < 0 else "+") + self._amount(abs(value))

    def _in_mhz(self, cores: float | None) -> str:
        mhz = mhz_of(self.ask, cores) if self.name == "cpu_cores" else None
        return f"{mhz:,} MHz" if mhz else ""


def mhz_of(ask: Ask | None, cores: float | None) -> int | None:
    """None for a task that reserves whole cores."""
    return ask.sized({"cpu_cores": cores}).cpu_mhz if ask and cores and not ask.sizes.cores else None
