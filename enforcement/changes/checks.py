"""What speaks against a change. Checked when it is asked for, and again before each write."""

from collections.abc import Iterable, Iterator

from capacity.fleet.models import Workload
from capacity.recommendations.models import Maturity, Setback
from capacity.sizing.memory import PEAK_MARGIN
from enforcement.changes.concern import Concern
from enforcement.changes.models import Change
from enforcement.changes.numbers import NAMES, Numbers, in_words, lowered
from enforcement.changes.offers import advice_of
from enforcement.changes.routes import driver_of
from enforcement.changes.shrinking import shrink_concerns


def concerns(workload: Workload, route: str, numbers: Numbers) -> list[Concern]:
    driver = driver_of(route)
    if reason := driver.why_unavailable(workload):
        return [Concern(reason, blocks=True)]
    limit = _lower_limit(workload, route, numbers)
    lower = {name: numbers[name] for name in lowered(numbers, driver.current(workload))}
    return [
        *driver.concerns(workload, numbers),
        *(shrink_concerns(workload, limit) if limit else []),
        *_against_advice(workload, route, lower),
        *_against_setbacks(workload, _with_hard_limit(lower, limit)),
    ]


def concerns_of(change: Change) -> list[Concern]:
    return concerns(change.workload, change.route, change.numbers)


def limit_concerns_of(workload: Workload, route: str, numbers: Numbers) -> list[Concern]:
    limit_bytes = _lower_limit(workload, route, numbers)
    return shrink_concerns(workload, limit_bytes) if limit_bytes else []


def _lower_limit(workload: Workload, route: str, numbers: Numbers) -> int | None:
    """Raising every instance's limit cannot kill, even where it is not enough."""
    if not (limits := driver_of(route).hard_limit(workload, numbers)):
        return None
    in_force, limit_bytes = limits
    return limit_bytes if any(limit is None or limit_bytes < limit for limit in in_force) else None


def obstacles(change: Change, found: Iterable[Concern]) -> list[Concern]:
    """An override answers the risk that its author saw, and no greater one."""
    answered_bytes = -1 if change.overridden_bytes is None else change.overridden_bytes * PEAK_MARGIN
    return [
        concern
        for concern in found
        if concern.blocks and not (concern.overridable and concern.needed_bytes <= answered_bytes)
    ]


def _against_advice(workload: Workload, route: str, lower: Numbers) -> Iterator[Concern]:
    driver, advice = driver_of(route), advice_of(workload)
    advised = driver.advised(workload, advice) if advice else {}
    for name, value in lower.items():
        if driver.hard_limit(workload, {name: value}):
            continue
        label, number = NAMES[name].label, in_words(name, value)
        if name in advised and value < advised[name]:
            yield Concern(f"{label}: {number} is below the advised {in_words(name, advised[name])}.")
        elif name not in advised or not advice or advice.maturity != Maturity.READY:
            yield Concern(f"{label}: no advice with six days of history behind it says that {number} is enough.")


def _with_hard_limit(lower: Numbers, limit: int | None) -> Numbers:
    """A limit that hurt goes by either name, with the route and with oversubscription."""
    return {"memory_bytes": limit, "memory_max_bytes": limit, **lower} if limit else lower


def _against_setbacks(workload: Workload, lower: Numbers) -> Iterator[Concern]:
    for setback in Setback.objects.remembered().filter(workload=workload, number__in=lower):
        if lower[setback.number] <= setback.harmful:
            tried = f"{NAMES[setback.number].label} of {in_words(setback.number, setback.harmful)}"
            message = f"{tried} was tried on {setback.at:%Y-%m-%d} and taken back. {setback.reason}"
            yield Concern(message, blocks=True, overridable=True, bars_approval=True)
