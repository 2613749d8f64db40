"""Advice as the numbers of a change."""

from django.db.models import Prefetch, QuerySet

from capacity.errors import UserError
from capacity.fleet.models import Instance, Kind, Workload
from capacity.recommendations.models import Maturity, Recommendation
from capacity.sizing.settling import BYTES, CORES
from enforcement.changes.models import Change, Route
from enforcement.changes.numbers import MOST_WEIGHT, Current, Numbers, differing, lowered, size_of
from enforcement.changes.routes import driver_of

BOOST_WEIGHT_FACTOR = 4
BOOST_CAP_MARGIN = 1.25


def routes_for(workload: Workload) -> list[Route]:
    """The usual one first. Only a job's own ask frees capacity in Nomad."""
    return [Route.JOB, Route.LIVE] if workload.kind == Kind.NOMAD else [Route.LIVE]


def ready_for_offers(workloads: QuerySet[Workload]) -> QuerySet[Workload]:
    """So that `acceptable_advice`, and a route's `current` and `disruption`, make no query for each."""
    running = Prefetch("instances", Instance.objects.running(), to_attr="running_instances")
    held = Prefetch("changes", Change.objects.filter(in_force=True), to_attr="changes_in_force")
    return workloads.select_related("environment", "recommendation", "job_task__job").prefetch_related(running, held)


def acceptable_advice(workload: Workload, route: str) -> dict[str, float]:
    """The advised numbers that differ from those in force. To lower one, advice needs six days behind it."""
    driver, advice = driver_of(route), advice_of(workload)
    if not advice or driver.why_unavailable(workload):
        return {}
    current = driver.current(workload)
    numbers = differing(driver.advised(workload, advice), current)
    early = [] if advice.maturity == Maturity.READY else lowered(numbers, current)
    return {name: value for name, value in numbers.items() if name not in early}


def advice_of(workload: Workload) -> Recommendation | None:
    return getattr(workload, "recommendation", None)


def with_boost(workload: Workload, numbers: Numbers, current: Current) -> dict[str, float]:
    """For a live change: adds what each new instance gets for its learned startup."""
    advice = advice_of(workload)
    if not advice or not (startup := advice.startup):
        raise UserError(f"No startup of {workload} has been learned, so there is nothing to boost.")

    def steady(name: str) -> float:
        return numbers.get(name) or min(size_of(name, value) for value in current[name] or [None])

    boost = {
        "startup_cpu_weight": min(BOOST_WEIGHT_FACTOR * steady("cpu_weight"), MOST_WEIGHT),
        "startup_cpu_limit_cores": CORES.round_up(BOOST_CAP_MARGIN * (startup["cpu_cores"] or 0)),
        "startup_memory_protected_bytes": min(BYTES.round_up(startup["memory_bytes"] or 0), steady("memory_max_bytes")),
    }
    asked = {name: value for name, value in boost.items() if startup[_measure_of(name)]}
    raised = {name: value for name, value in asked.items() if value > steady(name.removeprefix("startup_"))}
    return {"startup_seconds": startup["seconds"], **raised, **numbers}


def _measure_of(name: str) -> str:
    return "memory_bytes" if "memory" in name else "cpu_cores"
