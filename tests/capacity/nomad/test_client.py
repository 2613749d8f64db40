import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from capacity.nomad.client import NomadClient, path
from capacity.nomad.errors import NomadError, RefusedError, UnreachableError


class Echo(BaseHTTPRequestHandler):
    """A careless proxy: it repeats the token in an error, and hangs up on a write."""

    def do_GET(self):
        self.server.calls.append((self.path, self.headers["Authorization"]))
        self.send_response(200 if "page" in self.path else 500)
        self.end_headers()
        self.wfile.write(f"<html>bad token {self.headers['X-Nomad-Token']}\n".encode())

    def do_POST(self):
        self.server.calls.append(self.path)

    def log_message(self, *_):
        pass


@pytest.fixture
def proxy():
    with HTTPServer(("127.0.0.1", 0), Echo) as server:
        server.calls = []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        variables = {"NOMAD_TOKEN": "s3cret", "NOMAD_HTTP_AUTH": "me:pw", "NOMAD_REGION": "eu"}
        with NomadClient({"NOMAD_ADDR": f"http://127.0.0.1:{server.server_port}/nomad", **variables}) as nomad:
            yield nomad, server.calls
        server.shutdown()


def test_ids_are_escaped_and_errors_hold_no_token(proxy):
    nomad, calls = proxy
    with pytest.raises(RefusedError, match=r"bad token \*\*\*$"):
        nomad.get(path("job", "..", "a/b?c"), namespace="x&y")
    assert calls == [("/nomad/v1/job/%2E%2E/a%2Fb%3Fc?namespace=x%26y&region=eu", "Basic bWU6cHc=")]
    with pytest.raises(RefusedError, match="Check NOMAD_ADDR"):
        nomad.get_all("/v1/jobs")


def test_a_write_with_no_answer_is_sent_once(proxy):
    nomad, calls = proxy
    with pytest.raises(UnreachableError) as raised:
        nomad.post("/v1/jobs", {})
    assert (len(calls), raised.value.never_sent) == (1, False)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("NOMAD_ADDR", "127.0.0.1:s3cret"),
        ("NOMAD_ADDR", "https://me:s3cret/@127.0.0.1"),
        ("NOMAD_TOKEN", "s3cret\nX: y"),
        ("NOMAD_CACERT", "/nowhere/s3cret"),
        ("NOMAD_CAPATH", "/nowhere/s3cret"),
        ("NOMAD_CLIENT_KEY", "s3cret"),
        ("NOMAD_SKIP_VERIFY", "s3cret"),
    ],
)
def test_a_bad_setting_is_named_and_not_repeated(name, value):
    with pytest.raises(NomadError, match=name) as raised:
        NomadClient({"NOMAD_ADDR": "https://127.0.0.1", name: value})
    assert "s3cret" not in str(raised.value)
