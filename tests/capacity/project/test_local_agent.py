"""The README's two commands, on one machine."""

import subprocess

from tests.support.local_agent import wait_for_local_agent
from tests.support.site import TRIMTAB, Site, wait_for


def test_a_real_agent_takes_the_local_ones_place():
    with Site() as site:
        wait_for_local_agent(site)
        api, env = site.api(site.token("viewer")), site.env | {"TRIMTAB_TOKEN": site.token("agent")}
        with subprocess.Popen([TRIMTAB, "agent", "--server", site.url, "--environment", "qa"], env=env) as agent:
            try:
                site.wait_for_output("Another agent reports", 90)
                wait_for(lambda: [node["environment"] for node in api.get("nodes/").json()["results"]] == ["qa"])
                assert agent.poll() is None
            finally:
                agent.terminate()
        (line,) = site.output.splitlines()[3:]
        assert " agent INFO " in line
