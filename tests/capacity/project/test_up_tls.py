"""A site behind a TLS proxy."""

import socket
import ssl
import subprocess
from contextlib import contextmanager

import pytest
import trustme

from tests.support.probes import post_form, signed_in
from tests.support.site import TRIMTAB, Site, clean_environment, free_port, wait_for
from tests.support.tls_proxy import tls_proxy


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture(scope="module")
def trust(authority):
    context = ssl.create_default_context()
    authority.configure_trust(context)
    return context


@pytest.fixture(scope="module")
def site(authority):
    port = free_port()
    with (
        Site(env={"TRIMTAB_PUBLIC_URL": f"https://127.0.0.1:{port}"}) as site,
        tls_proxy(authority.issue_cert("127.0.0.1"), port, site.port),
    ):
        yield site


@pytest.fixture(scope="module")
def node_names(site, trust):
    api = site.api(site.token("viewer"), verify=trust)
    return lambda: [node["name"] for node in api.get("nodes/").json()["results"] if node["is_reporting"]]


@contextmanager
def agent(site, name, folder, *arguments):
    """Gives a function that reads its log."""
    command = [TRIMTAB, "agent", "--server", site.url, "--name", name, "--state-dir", folder, *arguments]
    env = clean_environment(TRIMTAB_TOKEN=site.token("agent"))
    with (folder / "log").open("w") as log, subprocess.Popen(command, env=env, stderr=log) as process:
        try:
            yield (folder / "log").read_text
        finally:
            process.kill()


def test_an_agent_reports_through_the_proxy(site, authority, node_names, tmp_path):
    with authority.cert_pem.tempfile() as ca_file, agent(site, "trusting", tmp_path, "--ca-file", ca_file) as log:
        wait_for(lambda: "trusting" in node_names(), explain=log)


def test_an_agent_refuses_an_untrusted_certificate(site, node_names, tmp_path):
    with agent(site, "wary", tmp_path) as log:
        wait_for(lambda: "is not trusted" in log(), explain=log)
    assert "wary" not in node_names()


def test_the_local_agent_needs_no_proxy(site, node_names):
    wait_for(lambda: socket.gethostname() in node_names(), explain=lambda: site.output)


def test_sign_in_and_forms_work_through_the_proxy(site, trust):
    assert site.link.startswith(f"{site.env['TRIMTAB_PUBLIC_URL']}/")
    browser = signed_in(site, verify=trust)
    assert {cookie.name: cookie.secure for cookie in browser.cookies.jar}["trimtab_session"]
    page = browser.get("/")
    assert "max-age" in page.headers["Strict-Transport-Security"]
    assert browser.post("/sign-out/", headers={"Origin": site.url}).status_code == 403  # it has no CSRF token
    assert post_form(browser, page, "/sign-out/").status_code == 200
    assert browser.get("/api/v1/nodes/").status_code == 401
