from capacity.fleet.models import Environment
from capacity.planning import totalling
from capacity.planning.models import Plan, State
from capacity.project.celery import app


@app.task
def run_plans() -> None:
    """Only the oldest can be taken, so plans keep one of a worker's threads at most from rollouts."""
    from capacity.planning.running import run

    unfinished = Plan.objects.filter(state__in=[State.WAITING, State.RUNNING]).order_by("id")
    while (plan := unfinished.first()) and run(plan):
        pass


@app.task
def add_up_days() -> None:
    totalling.note_asks()
    totalling.refresh_totals(list(Environment.objects.values_list("id", flat=True)), seconds=60)
    totalling.drop_old_totals()
