import logging

from capacity.project.celery import app, for_at_most
from capacity.recommendations.models import Recommendation
from capacity.recommendations.refreshing import largest_nodes, outdated_workloads, refresh_workload

logger = logging.getLogger(__name__)


@app.task
def refresh() -> None:
    node_memory = largest_nodes()
    for workload in for_at_most(12, outdated_workloads()):
        try:
            refresh_workload(workload, node_memory.get(workload.environment_id))
        except Exception:
            logger.exception("cannot advise on %s", workload)
            # No number is better than an outdated one.
            Recommendation.objects.filter(workload=workload).delete()
