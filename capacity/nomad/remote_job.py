"""The calls that resizing one job takes."""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from capacity.nomad.client import Json, NomadClient, path
from capacity.nomad.errors import DeniedError, NotFoundError


@dataclass(frozen=True)
class RemoteJob:
    client: NomadClient
    namespace: str
    id: str

    def read(self) -> Json | None:
        """Nomad would take an id such as team/plan for another address, but not with /versions after it."""
        return next(iter(self.versions()), None) if "/" in self.id else self._find()

    def oversubscribes(self) -> bool | None:
        """None where the token may not know."""
        with suppress(DeniedError):
            scheduler = self.client.get("/v1/operator/scheduler/configuration")["SchedulerConfig"]
            return bool(scheduler["MemoryOversubscriptionEnabled"])
        return None

    def versions(self) -> list[Json]:
        return (self._find("versions") or {}).get("Versions") or []

    def submission(self, version: int) -> Json | None:
        return self._find("submission", version=version)

    def latest_deployment(self) -> Json | None:
        return self._find("deployment")

    def failed_deployment(self, since_version: int) -> Json | None:
        deployments = self.client.get(path("job", self.id, "deployments"), namespace=self.namespace) or []
        return next(
            (each for each in deployments if each["JobVersion"] >= since_version and each["Status"] == "failed"), None
        )

    def allocations(self, group: str) -> list[Json]:
        """With those of its children."""
        job_id, group = map(_literal, (self.id, group))
        wanted = f"TaskGroup == {group} and (JobID == {job_id} or Job.ParentID == {job_id})"
        return self.client.get_all("/v1/allocations", namespace=self.namespace, resources=True, filter=wanted)

    def plan(self, job: Json) -> Json:
        return self._post(path("job", self.id, "plan"), {"Job": job, "Diff": True})

    def parse(self, source: str, variables: str) -> Json:
        return self._post("/v1/jobs/parse", {"JobHCL": source, "Variables": variables})

    def register(self, job: Json, submission: Json) -> int:
        """Only over the version that `job` was read from. Gives the new JobModifyIndex."""
        guards = {"EnforceIndex": True, "JobModifyIndex": job["JobModifyIndex"], "PreserveCounts": True}
        return int(self._post("/v1/jobs", {"Job": job, "Submission": submission, **guards})["JobModifyIndex"])

    def _find(self, *parts: str, **parameters: int) -> Json | None:
        with suppress(NotFoundError):
            found: Json | None = self.client.get(path("job", self.id, *parts), namespace=self.namespace, **parameters)
            return found
        return None

    def _post(self, address: str, body: Json) -> dict[str, Any]:
        answer: Json = self.client.post(address, body, namespace=self.namespace)
        return answer


def _literal(text: str) -> str:
    """In Nomad's filters, a quoted string cannot hold a quote, even an escaped one."""
    return f"`{text}`" if '"' in text else json.dumps(text, ensure_ascii=False)


def is_live(allocation: Json) -> bool:
    return allocation["DesiredStatus"] == "run" and allocation["ClientStatus"] in ("pending", "running")
