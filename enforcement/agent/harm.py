"""Whether a change hurt. Pure, so that the agent and the server judge alike."""

from collections.abc import Iterable, Sequence

from capacity.protocol import Sample, Vitals

# Throttling and pressure count once they have lasted this long.
SUSTAINED_SECONDS = 60
WORSE_FACTOR = 2
# By how much a share of time must also rise, and what a rise is called.
_STRAINS = {
    "cpu_throttled_ratio": (0.2, "It was throttled in {} of its CPU periods"),
    "cpu_pressure_ratio": (0.2, "It waited for CPU {} of the time"),
    "memory_pressure_ratio": (0.1, "It waited for memory {} of the time"),
}
STRAINS = tuple(_STRAINS)


def harm(before: Vitals, after: Vitals, *, lowers_memory: bool, lowers_cpu: bool, instance_count: int) -> str | None:
    """Why the change must be taken back, or None. More room is never blamed, since less would only do worse."""
    if lowers_memory and after.oom_kills:
        earlier = f"against {before.oom_kills} in the days before" if before.oom_kills else "and was not before"
        return f"It was killed for lack of memory {_times(after.oom_kills)}, {earlier}."
    expected = before.restarts * after.seconds / before.seconds if before.seconds else 0
    # One rolling restart is what people do.
    if (lowers_memory or lowers_cpu) and after.restarts > WORSE_FACTOR * expected + max(2, instance_count):
        return f"It restarted {_times(after.restarts)}, where {expected:.0f} would be usual."
    for name, (least_rise, wording) in _STRAINS.items():
        was, now = getattr(before, name) or 0, getattr(after, name) or 0
        is_suspect = lowers_memory if name.startswith("memory") else lowers_cpu
        # Without the last bound, what was high before could never count as worse.
        if is_suspect and now > min(max(WORSE_FACTOR * was, was + least_rise), max((1 + was) / 2, was + 0.1)):
            return f"{wording.format(f'{now:.0%}')}, against {was:.0%} before."
    return None


def sustained(samples: Iterable[Sample], name: str) -> float | None:
    """The highest level that one instance's samples, in order, stayed at or above for long enough."""
    highest: float | None = None
    recent: list[tuple[int, float]] = []
    for sample in samples:
        if (ratio := getattr(sample, name)) is not None:
            recent = _latest([*recent, (sample.seconds, ratio)])
            if sum(seconds for seconds, _ in recent) >= SUSTAINED_SECONDS:
                highest = max(highest or 0, min(ratio for _, ratio in recent))
    return highest


def _latest(readings: Sequence[tuple[int, float]]) -> list[tuple[int, float]]:
    while sum(seconds for seconds, _ in readings[1:]) >= SUSTAINED_SECONDS:
        readings = readings[1:]
    return list(readings)


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count} times"
