"""Working a plan out. A lease keeps two workers from the same one, and lets another take over from one that died."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import timedelta

import msgspec
from django.db import DatabaseError, connection
from django.db.models import Q
from django.utils import timezone

from capacity.errors import UserError
from capacity.packing.answer import answer
from capacity.packing.results import Result
from capacity.planning.configuring import target_of
from capacity.planning.models import Plan, State
from capacity.planning.recorded import usage_of
from capacity.planning.snapshot import snapshot_of
from capacity.planning.trends import forecasts_of

logger = logging.getLogger(__name__)

LEASE = timedelta(minutes=2)
MOST_ATTEMPTS = 3
PROGRESS_SECONDS = 0.5  # between two writes of it


class LeaseLostError(Exception):
    """The plan was deleted, or a later attempt has it."""


class Attempt:
    def __init__(self, plan: Plan) -> None:
        self._row = Plan.objects.filter(pk=plan.pk, attempts=plan.attempts + 1, state=State.RUNNING)
        self._told_at = time.monotonic()

    def tell(self, share: float, doing: str) -> None:
        if time.monotonic() - self._told_at > PROGRESS_SECONDS:
            self._told_at = time.monotonic()
            if not self._row.update(progress=share, doing=doing):
                raise LeaseLostError

    @contextmanager
    def keeping_the_lease(self) -> Iterator[None]:
        """From a thread, since a step of a large plan can outlast it."""
        ended = threading.Event()
        renewer = threading.Thread(target=self._renew_until, args=[ended], daemon=True)
        renewer.start()
        try:
            yield
        finally:
            ended.set()
            renewer.join()

    def _renew_until(self, ended: threading.Event) -> None:
        while not ended.wait(LEASE.total_seconds() / 4):
            with closing(connection), suppress(DatabaseError):  # the next turn may do
                self._row.update(leased_until=timezone.now() + LEASE)

    def finish(self, state: State, **fields: object) -> None:
        self._row.update(state=state, progress=1, doing="", finished_at=timezone.now(), leased_until=None, **fields)


def run(plan: Plan) -> bool:
    """False if another has it."""
    now = timezone.now()
    free = Plan.objects.filter(Q(state=State.WAITING) | Q(leased_until__lt=now), pk=plan.pk, attempts=plan.attempts)
    claim = {"attempts": plan.attempts + 1, "leased_until": now + LEASE, "progress": 0, "doing": "Reading the fleet"}
    if not free.update(state=State.RUNNING, **claim):
        return False
    attempt = Attempt(plan)
    try:
        if plan.attempts >= MOST_ATTEMPTS:
            raise UserError(f"It was cut short {MOST_ATTEMPTS} times, perhaps for lack of memory.")
        with attempt.keeping_the_lease():
            found = Plan.fields_of(_work_out(plan, attempt))
        attempt.finish(State.DONE, **found)
    except UserError as error:
        attempt.finish(State.FAILED, summary=str(error))
    except LeaseLostError:
        logger.info("plan %d is no longer this worker's", plan.pk)
    except Exception:
        logger.exception("cannot work out plan %d", plan.pk)
        attempt.finish(State.FAILED, summary="Trimtab failed on this plan. The worker's log has the details.")
    return True


def _work_out(plan: Plan, attempt: Attempt) -> Result:
    snapshot = snapshot_of(plan.environment)
    attempt.tell(0.02, "Reading its history")
    result = answer(
        snapshot.fleet,
        plan.scenario,
        usage_of(snapshot.workloads),
        advised=snapshot.advised,
        target=target_of(plan.environment),
        progress=lambda share, doing: attempt.tell(0.1 + 0.8 * share, doing),
    )
    attempt.tell(0.9, "Forecasting")
    forecasts = forecasts_of(snapshot.environment_ids, snapshot.fleet.hosts)
    caveats = [*snapshot.caveats, *snapshot.advice_caveats * plan.scenario.recommendations, *result.caveats]
    return msgspec.structs.replace(result, forecasts=forecasts, caveats=caveats)
