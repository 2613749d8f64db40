from capacity.planning.models import Plan, State
from capacity.project.celery import app


@app.task
def run_plans() -> None:
    """Only the oldest can be taken, so plans keep one of a worker's threads at most from rollouts."""
    from capacity.planning.running import run

    unfinished = Plan.objects.filter(state__in=[State.WAITING, State.RUNNING]).order_by("id")
    while (plan := unfinished.first()) and run(plan):
        pass
