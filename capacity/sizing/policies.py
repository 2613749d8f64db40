"""How much safety an environment buys. No policy lets a limit lie below a peak in its window."""

from dataclasses import dataclass

from capacity.sizing.advice import PolicyName


@dataclass(frozen=True)
class Policy:
    window_days: int  # how long a peak or a kill stays on record
    cpu_quantile: float
    room_factor: float  # scales all room above measured memory

    @property
    def summary(self) -> str:
        room = "the standard room" if self.room_factor == 1 else f"{self.room_factor:g} times the standard room"
        return (
            f"Limits cover every peak of the last {self.window_days} days, and memory gets {room} above its use. "
            f"The CPU reservation covers steady use {100 * self.cpu_quantile:g}% of the time."
        )


POLICIES: dict[PolicyName, Policy] = {
    "cautious": Policy(window_days=180, cpu_quantile=0.99, room_factor=1.5),
    # A quarter holds month-end and quarter-end peaks. The busiest hour of a day may burst above the CPU guarantee.
    "balanced": Policy(window_days=90, cpu_quantile=0.955, room_factor=1),
    "aggressive": Policy(window_days=35, cpu_quantile=0.9, room_factor=0.6),
}
