"""Getting in, failing clearly, and keeping secrets."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

import httpx
import pytest
import trustme
from django.core.management import call_command

from capacity.fleet.models import Workload
from capacity.project.cli import main
from capacity.prometheus import client
from capacity.prometheus.access import PASSWORD, TOKEN, USER
from capacity.units import HOUR
from tests.capacity.prometheus.conftest import stored
from tests.support.prometheus import prometheus
from tests.support.site import free_port

pytestmark = pytest.mark.django_db

SECRET = "open/sesame"
SECRET_BCRYPT = "$2b$04$gsyPcsWIPvC3qD11XkmdxOovBqt6CyueEeOjm.x110.dnls.P9TR6"


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(client, "RETRY_PAUSES_SECONDS", (0, 0, 0))


def run(url, *more):
    main(["import", "--prometheus", url, "--days", "3", "--selector", 'exported_job="web"', *map(str, more)])


def failure(*arguments):
    with pytest.raises(SystemExit) as stopped:
        run(*arguments)
    message = stopped.value.code
    assert "\n" not in message
    assert "sesame" not in message
    return message


@contextmanager
def gateway(answer):
    """`answer(request, body)` gives the status, body and headers. Yields the URL and the headers of each request."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            seen.append(self.headers)
            status, body, headers = answer(self, self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", seen
        finally:
            server.shutdown()


@pytest.fixture
def relay(url):
    with httpx.Client(base_url=url, headers={"Content-Type": "application/x-www-form-urlencoded"}) as upstream:
        yield lambda request, body: (200, upstream.post(request.path, content=body).content, {})


@pytest.fixture(scope="module")
def guarded(blocks, tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("guarded"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    tls = dict.fromkeys(["cert_file", "key_file"], str(folder / "server.pem"))
    (folder / "web.yml").write_text(json.dumps({"tls_server_config": tls, "basic_auth_users": {"ali": SECRET_BCRYPT}}))
    with prometheus(blocks, web_config=folder / "web.yml") as url:
        yield url.replace("http", "https"), folder / "ca.pem"


@pytest.mark.parametrize("way", ["url", "environment", "file"])
def test_basic_auth_over_tls(guarded, way, monkeypatch, tmp_path, capsys):
    url, ca_file = guarded
    more = []
    if way == "url":
        url = url.replace("//", "//ali:open%2Fsesame@")
    elif way == "file":
        (tmp_path / "password").write_text(f"{SECRET}\n")
        url, more = url.replace("//", "//ali@"), ["--password-file", tmp_path / "password"]
    else:
        monkeypatch.setenv(USER, "ali")
        monkeypatch.setenv(PASSWORD, SECRET)
    run(url, "--ca-file", ca_file, *more)
    call_command("dumpdata", "history", "fleet", "accounts")
    output = "".join(capsys.readouterr())
    assert "Imported 100 rows of 1 workload." in output
    assert "sesame" not in output


def test_refusals(guarded):
    url, ca_file = guarded
    assert "HTTP 401" in failure(url.replace("//", "//ali:not-sesame@"), "--ca-file", ca_file)
    assert "--ca-file" in failure(url)


def test_a_token_and_a_tenant_go_with_every_request(relay, tmp_path):
    (tmp_path / "token").write_text(f"{SECRET}\n")
    with gateway(relay) as (url, seen):
        run(url, "--token-file", tmp_path / "token", "--header", "X-Scope-OrgID: team-a")
    assert {(each["Authorization"], each["X-Scope-OrgID"]) for each in seen} == {(f"Bearer {SECRET}", "team-a")}


def test_a_redirect_is_not_followed(relay, monkeypatch):
    monkeypatch.setenv(TOKEN, SECRET)
    with gateway(relay) as (elsewhere, seen):
        location = {"Location": f"{elsewhere}/login?key=sesame"}
        with gateway(lambda *_: (307, b"", location)) as (url, _):
            assert f"redirects to {elsewhere}/login." in failure(url)
    assert not seen


def test_passing_faults_are_retried(relay):
    partial = json.dumps({"status": "success", "data": [], "warnings": ["a store is down"]}).encode()
    faults = [(429, b"", {}), (200, partial, {}), (502, b"<html>", {})]
    with gateway(lambda *request: faults.pop() if faults else relay(*request)) as (url, _):
        run(url)
    assert (faults, Workload.objects.count()) == ([], 1)


def test_a_gateway_that_times_out_is_asked_for_less(relay):
    def answer(request, body):
        form = dict(parse_qsl(body.decode()))
        is_long = float(form.get("end", 0)) - float(form.get("start", 0)) > 13 * HOUR
        return (504, b"<html>", {}) if is_long else relay(request, body)

    with gateway(answer) as (url, _):
        run(url)
    assert len(stored("shop/web/g/t")) == 100


def test_retries_end_and_an_echoed_secret_is_hidden(monkeypatch):
    monkeypatch.setenv(TOKEN, SECRET)
    echo = json.dumps({"status": "error", "error": f"no store\nfor {SECRET}"}).encode()
    with gateway(lambda *_: (500, echo, {})) as (url, seen):
        assert "no store for ***" in failure(url)
    assert len(seen) == 4


@pytest.mark.parametrize("body", [b"<html>", b"{}", b'{"status": "success", "data": 1}'])
def test_something_else_at_that_address(body):
    with gateway(lambda *_: (200, body, {})) as (url, _):
        assert "does not answer as Prometheus does" in failure(url)


@pytest.mark.parametrize(
    ("address", "more", "expected"),
    [
        ("http://ali:sesame@127.0.0.1:{closed}/?key=sesame", [], "cannot reach http://127.0.0.1:"),
        ("http://ali:open/sesame@127.0.0.1:{closed}", [], "Percent-encode"),
        ("127.0.0.1:{closed}", [], "takes a URL"),
        ("{url}/nothing", [], "HTTP 404"),
        ("{url}", ["--selector", 'host="nowhere"'], "has no nomad_client_allocs_cpu_total_percent or container_"),
        ("{url}", ["--selector", 'a="b"} or up{c="d"'], "takes label matchers"),
        ("{url}", ["--selector", 'a=~"("'], "HTTP 400"),
        ("{url}", ["--header", "Key: sesame\r\nOther: 1"], "one line"),
        ("{url}", ["--token-file", "/nonexistent/sesame"], "cannot read"),
        ("{url}", ["--ca-file", "/nonexistent"], "cannot read certificates"),
        ("{url}", ["--ending-now"], "go with a file"),
    ],
)
def test_one_line_names_the_cause(url, address, more, expected):
    assert expected in failure(address.format(url=url, closed=free_port()), *more)
    assert not Workload.objects.exists()


def test_a_file_takes_no_option_of_prometheus():
    with pytest.raises(SystemExit, match="--days goes with --prometheus"):
        main(["import", "usage.csv", "--days", "3"])
