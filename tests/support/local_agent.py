"""Waiting for a `Site`'s own agent, which prints nothing while all is well."""

import socket
from datetime import datetime

from tests.support.site import wait_for


def wait_for_local_agent(site):
    """Until the agent that runs now has reported."""
    started = wait_for(lambda: site.child("agent"), explain=lambda: site.output).create_time()
    api = site.api(site.token("viewer"))

    def has_reported():
        nodes = api.get("nodes/").json()["results"]
        times = [node["reported_at"] for node in nodes if node["name"] == socket.gethostname()]
        return any(time and datetime.fromisoformat(time).timestamp() > started for time in times)

    wait_for(has_reported, explain=lambda: site.output)
