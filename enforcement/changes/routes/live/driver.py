from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, cast

from django.db import transaction

from capacity.fleet.models import Instance, Kind, Workload
from capacity.recommendations.models import Recommendation
from capacity.units import rounded_up
from enforcement.changes.concern import Concern
from enforcement.changes.models import Change
from enforcement.changes.numbers import NAMES, READ_BACK, Current, Numbers
from enforcement.changes.routes.base import Disruption, Driver, Finished, Gate, Progress, Stopped, Working
from enforcement.changes.routes.live import checks, rollback, waves
from enforcement.changes.routes.live.instances import held_by, running, settled
from enforcement.changes.vitals import startup_seconds


class Live(Driver):
    settable = (*READ_BACK, *(name for name, meaning in NAMES.items() if meaning.resource == "startup"))

    def why_unavailable(self, workload: Workload) -> str | None:
        if workload.kind == Kind.IMPORTED:
            return f"No agent has seen {workload}: its history was imported."
        if workload.kind == Kind.PROCESS:
            return f"{workload} is a process group, with no cgroup of its own to change."
        return None if self._instances(workload) else f"{workload} has no running instance that an agent reports."

    def current(self, workload: Workload) -> Current:
        return held_by(self._instances(workload))

    def advised(self, workload: Workload, advice: Recommendation) -> Numbers:
        numbers = {"cpu_limit_cores": advice.cpu_limit_cores, "memory_max_bytes": advice.hard_limit_bytes}
        return {name: _writable(name, value) for name, value in numbers.items() if value}

    def normalised(self, workload: Workload, numbers: Numbers) -> Numbers:
        checks.check_together(numbers, self.current(workload))
        return {name: _writable(name, value) for name, value in numbers.items()}

    def hard_limit(self, workload: Workload, numbers: Numbers) -> tuple[list[int | None], int] | None:
        if not (limit := numbers.get("memory_max_bytes")):
            return None
        return cast(list[int | None], self.current(workload)["memory_max_bytes"]), int(limit)

    def concerns(self, workload: Workload, numbers: Numbers) -> list[Concern]:
        instances = running(workload)
        found = [*checks.node_concerns(instances, numbers), *checks.differences(instances, numbers)]
        if workload.kind == Kind.NOMAD:
            found.append(Concern("Nomad's scheduler does not learn of a live change, so it frees no capacity."))
        return found

    def disruption(self, workload: Workload) -> Disruption:
        return Disruption.NONE

    def basis(self, workload: Workload) -> Mapping[str, Any]:
        versions = sorted({instance.version for instance in self._instances(workload)})
        return {"versions": versions, "startup_seconds": startup_seconds(workload)}

    def why_stale(self, change: Change) -> str | None:
        instances = running(change.workload)
        if (versions := change.ledger.get("versions")) and any(each.version not in versions for each in instances):
            return "Since this was requested, another version has been deployed."
        return checks.why_moved(change.numbers, change.before, instances)

    @contextmanager
    def exclusive(self, change_id: int) -> Iterator[Change]:
        with transaction.atomic():
            yield Change.objects.select_for_update(no_key=True).get(pk=change_id)

    def apply(self, change: Change, gate: Gate) -> Progress:
        if "versions" not in change.ledger:  # it was requested under release 0.1
            change.write_down(self.basis(change.workload))
        return waves.roll_out(change, gate)

    def watch(self, change: Change) -> None:
        """Agents tell of harm by themselves."""

    def undo(self, change: Change) -> Working | Finished | Stopped:
        return rollback.roll_back(change)

    def undo_concerns(self, change: Change) -> list[Concern]:
        old = {"memory_max_bytes": change.memory_limits_before[-1] or 0} if change.memory_max_bytes else {}
        return [Concern(each.message) for each in checks.node_concerns(running(change.workload), old)]

    def _instances(self, workload: Workload) -> list[Instance]:
        prefetched: list[Instance] | None = getattr(workload, "running_instances", None)
        return running(workload) if prefetched is None else settled(workload, prefetched)


def _writable(name: str, value: float) -> float:
    """systemd keeps a cap in whole percents of a core."""
    return rounded_up(value * 100) / 100 if NAMES[name].unit == "cores" else int(value)


DRIVER = Live()
