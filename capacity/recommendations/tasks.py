from capacity.project.celery import app, for_at_most
from capacity.recommendations.advising import largest_nodes
from capacity.recommendations.refreshing import outdated_workloads, refresh_workloads

CHUNK = 200


@app.task
def refresh() -> None:
    ids, node_memory = list(outdated_workloads().values_list("id", flat=True)), largest_nodes()
    for first in for_at_most(12, range(0, len(ids), CHUNK)):
        refresh_workloads(ids[first : first + CHUNK], node_memory)
