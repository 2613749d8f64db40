"""How far a plan has come."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

LEAST_STEP = 0.005


@dataclass(frozen=True)
class Progress:
    """Call it as often as is handy, with the share of one part. It reports only steps forward that can be seen."""

    report: Callable[[float, str], None] = lambda share, doing: None
    doing: str = ""
    start: float = 0
    width: float = 1
    _reported: list[float] = field(default_factory=lambda: [-1.0])

    def __call__(self, share: float) -> None:
        whole = self.start + self.width * share
        if whole >= self._reported[0] + LEAST_STEP:
            self._reported[0] = whole
            self.report(whole, self.doing)

    def part(self, start: float, end: float, doing: str = "") -> "Progress":
        width = self.width * (end - start)
        part = replace(self, doing=doing or self.doing, start=self.start + self.width * start, width=width)
        part(0)
        return part
