"""The process in which all simulated nodes report, over HTTP and through the real agent's client."""

import json
import logging
import sys
import time
from pathlib import Path

from enforcement.agent.client import Client, ServerError
from enforcement.demo.fleet import build_fleet
from enforcement.demo.node import SimulatedNode

# Sooner than a real node, so that a visitor does not wait for their change.
LONGEST_PAUSE_SECONDS = 15
ROSTER = "simulated-nodes.json"

logger = logging.getLogger(__name__)


def main(url: str, folder: Path) -> None:
    roster = json.loads((folder / ROSTER).read_text())
    fleet, client = build_fleet(roster["epoch"]), Client(url, allow_plain_http=True)  # the URL is this machine's
    begin = int(time.time())
    nodes = [SimulatedNode(machine, fleet, max(roster["epoch"], begin - 60)) for machine in fleet.machines]
    due = {node: begin + LONGEST_PAUSE_SECONDS * index / len(nodes) for index, node in enumerate(nodes)}
    while True:
        node = min(due, key=due.__getitem__)
        time.sleep(max(0, due[node] - time.time()))
        pause = LONGEST_PAUSE_SECONDS
        try:
            reply = client.report(roster["secrets"][node.machine.name], node.report(int(time.time())))
        except ServerError as error:
            logger.info("%s: %s", node.machine.name, error)
        else:
            node.take(reply)
            pause = 1 if node.outcomes else min(pause, reply.report_seconds)
        due[node] = time.time() + pause


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
