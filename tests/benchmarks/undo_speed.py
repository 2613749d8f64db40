"""How long the real agent takes from the first kill to the old limit, with the server down.

tests/labs/cgroup-sandbox .venv/bin/python -m tests.benchmarks.undo_speed
"""

import statistics
import tempfile
import time
from pathlib import Path

from capacity.units import MIB
from tests.enforcement.agent.receiver import Receiver, eventually
from tests.kernel.agent_scenarios import Node, start_watched
from tests.kernel.groups import LIMIT, Group

ROUNDS = 5


def seconds_to_undo(server, change):
    group = Group(f"apps/round-{change}")
    group.write(LIMIT, 200 * MIB)
    start_watched(server, group, 8)
    outcome, _ = server.order(group.name, 40 * MIB, change, {"until": int(time.time()) + 600})
    assert outcome["result"] == "applied", outcome
    server.intercept = lambda _: (503, {})
    time.sleep(change / ROUNDS)  # so that kills fall all over the agent's second
    start = time.monotonic()
    assert not group.do("hold 100")
    eventually(lambda: int(group.read(LIMIT)) == 200 * MIB)
    seconds = time.monotonic() - start
    server.intercept = lambda _: None
    group.remove()
    return seconds


if __name__ == "__main__":
    with Receiver() as server, tempfile.TemporaryDirectory() as folder:
        node = Node(server, Path(folder))
        times = [seconds_to_undo(server, change) for change in range(1, ROUNDS + 1)]
        node.agent.terminate()
        node.agent.wait()
    print(f"Undone after {statistics.median(times):.1f} s in the median, {max(times):.1f} s at most.")
