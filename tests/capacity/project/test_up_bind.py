"""`--bind` beyond loopback, in a network namespace that has no way out."""

import os
import shutil
import socket
import subprocess
import sys

from tests.support.local_agent import wait_for_local_agent
from tests.support.needs import need
from tests.support.site import Site, free_port

ADDRESS = "10.77.0.1"


def test_binding_beyond_loopback():
    need(os.geteuid() == 0 and shutil.which("unshare") and shutil.which("ip"), "root and iproute2, for a namespace")
    script = f'ip link set lo up && ip address add {ADDRESS}/32 dev lo && hostname box.trimtab.test && exec "$@"'
    command = ["unshare", "--net", "--uts", "sh", "-c", script, "sh", sys.executable, "-m", __name__]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr


def check_all_addresses(site):
    client = site.client(base_url=f"http://{ADDRESS}:{site.port}")
    for host, status in {ADDRESS: 200, "box": 200, "box.trimtab.test": 200, "evil.test": 400}.items():
        assert client.get("/healthz", headers={"Host": f"{host}:{site.port}"}).status_code == status, host
    assert f"http://box.trimtab.test:{site.port}" in site.output


def check_the_agent_follows(site):
    """It has reported a moment ago, and its credential is tied to the address that it had then."""
    api_token = site.token("viewer")
    for _ in range(2):  # to another address, then to another port
        wait_for_local_agent(site)
        site.stop()
        site.arguments, site.port = ("--bind", ADDRESS), free_port()
        site.start()
    wait_for_local_agent(site)
    assert site.url == f"http://{ADDRESS}:{site.port}"
    assert "WARNING" not in site.output
    assert [node["name"] for node in site.api(api_token).get("nodes/").json()["results"]] == [socket.gethostname()]


if __name__ == "__main__":
    with Site("--bind", "0.0.0.0") as site:
        check_all_addresses(site)
        check_the_agent_follows(site)
        site.stop()
        site.arguments = ("--bind", "10.77.0.2")
        assert "Give --bind an address of this machine" in site.refusal()
