import logging

from capacity.project.celery import app
from enforcement.changes.models import OPEN_STATES, Change, State
from enforcement.changes.rollout import advance
from enforcement.changes.workflow import lapse

logger = logging.getLogger(__name__)


@app.task
def advance_changes() -> None:
    for change in Change.objects.filter(state__in=OPEN_STATES).select_related("workload").order_by("id"):
        try:
            if change.state == State.PENDING:
                lapse(change)
            else:
                advance(change.pk)
        except Exception:
            logger.exception("cannot advance %s", change)
