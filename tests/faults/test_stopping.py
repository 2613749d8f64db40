"""However it ends, nothing is left running, which `Site.stop` checks, and the next start works."""

import signal
from contextlib import closing

import pytest

from capacity.project.supervisor.scheduler import open_state
from tests.support.local_agent import wait_for_local_agent
from tests.support.probes import QUICK, assert_samples_become_advice
from tests.support.site import Site, free_port, wait_for


@pytest.fixture(scope="module")
def used_site():
    with closing(Site(env=QUICK)) as site:
        yield site


@pytest.fixture
def site(used_site):
    """Stopped, on the data folder and the port that the tests before have used."""
    yield used_site
    used_site.stop()


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 0), (signal.SIGTERM, 0), (signal.SIGHUP, 0)]
)
def test_a_signal_ends_everything_quietly(site, number, status):
    wait_for_local_agent(site.start())
    assert site.client().get("/healthz").status_code == 200  # its connection stays open
    before = site.output
    assert site.stop(number) == status
    assert site.output == before


def test_ctrl_c_while_starting(site):
    site.launch()
    wait_for(lambda: site.child("granian"))
    assert site.stop(signal.SIGINT) == 0
    assert "Traceback" not in site.output


def test_the_local_agent_keeps_its_node_and_token_on_another_port(site):
    wait_for_local_agent(site.start())
    token = (site.data_dir / "local-agent" / "token").read_text()
    credential = (site.data_dir / "local-agent" / "credential.json").read_text()
    site.stop()
    site.port = free_port()
    site.arguments = ("--bind", "localhost")
    wait_for_local_agent(site.start())
    assert (site.data_dir / "local-agent" / "credential.json").read_text() == credential
    assert (site.data_dir / "local-agent" / "token").read_text() == token
    assert site.api(site.token("viewer")).get("nodes/").json()["count"] == 1


def test_beat_survives_a_damaged_state_file(site):
    site.data_dir.mkdir(exist_ok=True)
    with open_state(site.data_dir / "beat-schedule") as state:
        state.dict[b"entries"] = b""  # as a full disk leaves it; Celery alone fails on this at every start
    site.start().wait_for_output("afresh")
    assert_samples_become_advice(site, site.token("admin"))
    assert "Restarting" not in site.output
