"""One ordinary site, looked at from all sides."""

import socket
import stat

import psutil
import pytest
import redis

from tests.support.local_agent import wait_for_local_agent
from tests.support.probes import QUICK, assert_samples_become_advice, signed_in
from tests.support.site import Site, free_port, wait_for


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Started among modules that must not be imported, with a relative data folder whose name is awkward in a URL."""
    cwd = tmp_path_factory.mktemp("cwd")
    for name in ("capacity", "enforcement", "celery", "granian", "django", "numpy", "psutil"):
        (cwd / f"{name}.py").write_text("raise SystemExit('imported from the working directory')")
    env = QUICK | {"TRIMTAB_DATA_DIR": "a b#%41;é", "TRIMTAB_ALLOWED_HOSTS": "trimtab.test"}
    with Site(env=env, cwd=cwd) as site:
        wait_for_local_agent(site)
        yield site


@pytest.fixture(scope="module")
def admin_token(site):
    return site.token("admin")


def test_the_printed_link_signs_in_and_is_never_logged(site):
    assert site.url == f"http://127.0.0.1:{site.port}"
    assert signed_in(site).get("/").url.path == "/"
    assert site.output.count(site.link.rstrip("/").rpartition("/")[2]) == 1


def test_later_links_point_at_the_port_in_use(site):
    assert site.run("login-link").stdout.startswith(f"{site.url}/")


def test_the_local_agent_only_observes(site, admin_token):
    nodes = {node["name"]: node for node in site.api(admin_token).get("nodes/").json()["results"]}
    assert nodes[socket.gethostname()]["is_reporting"]
    assert not nodes[socket.gethostname()]["enforcing"]


def test_the_local_agents_token_is_private(site):
    token_file = site.data_dir / "local-agent" / "token"
    assert stat.S_IMODE(token_file.stat().st_mode) == 0o600
    assert token_file.read_text().startswith("tt_")
    assert not any(token_file.read_text() in " ".join(each.cmdline()) for each in site.processes())


def test_the_workers_run_and_say_nothing(site, admin_token):
    assert_samples_become_advice(site, admin_token)
    assert site.output.splitlines()[3:] == []


def test_only_the_web_server_listens_and_only_on_loopback(site):
    connections = [each for process in site.processes() for each in process.net_connections()]
    assert {each.laddr for each in connections if each.status == psutil.CONN_LISTEN} == {("127.0.0.1", site.port)}


def test_the_broker_is_private_and_keeps_nothing(site):
    path = site.data_dir.resolve() / "broker.sock"
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert stat.S_IMODE(site.data_dir.stat().st_mode) == 0o700
    with redis.Redis(unix_socket_path=str(path), decode_responses=True) as broker:
        assert broker.config_get("save") | broker.config_get("appendonly") == {"save": "", "appendonly": "no"}


@pytest.mark.parametrize(("host", "status"), [("localhost", 200), ("trimtab.test", 200), ("evil.test", 400)])
def test_only_known_host_names_are_served(site, host, status):
    assert site.client().get("/healthz", headers={"Host": host}).status_code == status


def test_a_second_up_on_the_same_folder_names_the_first(site):
    second = site.run("up", "--port", free_port(), check=False)
    assert second.returncode == 1
    assert second.stderr.count("\n") == 1
    assert f"already running on {site.data_dir} (process {site.process.pid})" in second.stderr
    assert site.client().get("/healthz").status_code == 200


def test_a_second_site_cannot_share_the_port(site, tmp_path):
    second = site.run("up", "--port", site.port, env={"TRIMTAB_DATA_DIR": str(tmp_path)}, check=False)
    assert second.returncode == 1
    assert second.stderr == (
        f"trimtab: cannot listen on 127.0.0.1:{site.port}: Address already in use. Choose another --port.\n"
    )


def test_beat_keeps_its_state_in_the_data_folder(site):
    assert wait_for(lambda: list(site.data_dir.glob("beat-schedule*")))
