"""What a change was asked against, as its ledger keeps it."""

from typing import Any, NamedTuple, Self

from capacity.cluster.models import JobTask
from capacity.nomad.jobs import find_task
from capacity.nomad.resizing import Place, Sizes, connect_service
from enforcement.changes.models import Change
from enforcement.changes.routes.job.converting import Ask


def basis_of(task: JobTask) -> dict[str, Any]:
    return {
        "namespace": task.job.namespace,
        "job": task.job.nomad_id,
        "group": task.group,
        "task": task.name,
        "sidecar_of": connect_service(find_task(task.job.spec, task.group, task.name) or {}),
        "fingerprint": task.job.fingerprint,
        "ask": Ask.of(task)._asdict() | {"sizes": list(Ask.of(task).sizes)},
    }


class Resize(NamedTuple):
    namespace: str
    job_id: str
    place: Place
    sidecar_of: str | None
    fingerprint: str
    ask: Ask
    new: Sizes

    @classmethod
    def of(cls, change: Change) -> Self:
        notes = change.ledger
        ask = Ask(**notes["ask"] | {"sizes": Sizes(*notes["ask"]["sizes"])})
        place, new = Place(notes["group"], notes["task"]), ask.sized(change.numbers)
        return cls(notes["namespace"], notes["job"], place, notes["sidecar_of"], notes["fingerprint"], ask, new)

    @property
    def old(self) -> Sizes:
        return self.ask.sizes

    @property
    def edits(self) -> dict[str, int]:
        return self.new.changes_from(self.old)

    @property
    def lowers_memory(self) -> bool:
        before, after = self.ask.limit_bytes(self.old), self.ask.limit_bytes(self.new)
        return self.new.memory_mib < self.old.memory_mib or (after is not None and (before is None or after < before))

    @property
    def lowers_anything(self) -> bool:
        return self.lowers_memory or self.old.reserves_more_than(self.new)

    def holds_in(self, sizes: Sizes | None) -> bool:
        """Whatever has become of the numbers that it did not set."""
        return sizes is not None and sizes._replace(**self.edits) == sizes

    def why_moved(self, fingerprint: str, sizes: Sizes | None, version: int) -> str | None:
        if sizes != self.old:
            return f"Since this was requested, version {version} of the job has {what_it_set(sizes)}."
        if fingerprint != self.fingerprint:
            return f"The job has been edited since this was requested, and is now at version {version}."
        return None


def what_it_set(sizes: Sizes | None) -> str:
    return f"set {sizes}" if sizes else "removed the task"
