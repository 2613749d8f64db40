"""Registering at most once. The intent is written down first, so that a later run can tell what became of it."""

import time
from typing import NamedTuple

from capacity.nomad.client import Json
from capacity.nomad.errors import DeniedError, RefusedError, StaleIndexError, UnreachableError
from capacity.nomad.remote_job import RemoteJob
from capacity.nomad.resizing import Place
from enforcement.changes.models import Change
from enforcement.changes.routes.job.calling import forget

# For this long, a call that got no answer may still be on its way.
DOUBT_SECONDS = 30


class Written(NamedTuple):
    version: int
    job_index: int  # JobModifyIndex
    at: float


class Write(NamedTuple):
    """Of the resize, or of its undoing."""

    change: Change
    intent_key: str = "intent"
    written_key: str = "written"

    @property
    def intent(self) -> Json | None:
        intent: Json | None = self.change.ledger.get(self.intent_key)
        return intent

    @property
    def written(self) -> Written | None:
        notes = self.change.ledger.get(self.written_key)
        return Written(**notes) if notes else None

    @property
    def is_in_doubt(self) -> bool:
        return bool(self.intent and time.time() - self.intent["at"] < DOUBT_SECONDS)

    def register(self, remote: RemoteJob, job: Json, place: Place, submission: Json) -> None:
        earlier = self.intent
        intent = {"job_index": job["JobModifyIndex"], "version": job["Version"], "at": time.time()}
        self.change.write_down({self.intent_key: intent | {"sizes": list(place.sizes_in(job) or ())}})
        try:
            self.confirm(job["Version"] + 1, remote.register(job, submission))
        except (DeniedError, StaleIndexError, UnreachableError) as error:
            if not isinstance(error, UnreachableError) or error.never_sent:
                self.change.write_down({self.intent_key: earlier})
            raise
        except RefusedError:  # an invalid job, or a fault of Nomad's at any point
            if not self.settle(remote, remote.read(), place):
                self.change.write_down({self.intent_key: earlier})
                raise

    def settle(self, remote: RemoteJob, job: Json | None, place: Place) -> Written | None:
        """While the job's index stands, the intent may be tried again. Once it has moved, the next version tells."""
        if (intent := self.intent) and job and job["JobModifyIndex"] != intent["job_index"]:
            successor = next((each for each in remote.versions() if each["Version"] == intent["version"] + 1), job)
            if list(place.sizes_in(successor) or ()) == intent["sizes"]:
                self.confirm(successor["Version"], successor["JobModifyIndex"])
            forget(self.change, self.intent_key)
        return self.written

    def confirm(self, version: int, job_index: int) -> Written:
        written = Written(version, job_index, time.time())
        self.change.write_down({self.written_key: written._asdict(), self.intent_key: None})
        return written
