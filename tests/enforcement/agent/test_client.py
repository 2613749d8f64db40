import socket
import ssl

import pytest
import trustme

from capacity.errors import UserError
from capacity.protocol import ENROL_PATH, Batch, Order, Report, Sample, Status, Task, Track, Values
from enforcement.agent.client import Client, ServerError
from tests.enforcement.agent.receiver import TOKEN, Receiver

STATUS = Status(2, 2**30, [])


def test_it_enrols_and_reports_behind_a_path_prefix(server):
    client = Client(f"{server.url}/trimtab/")
    server.orders = [{"id": 7, "task_key": "k", "values": {"memory_max_bytes": 9}, "from_a_newer_server": 1}]
    batch = Batch("b", [Track(Task("k", "web", "cgroup"), [Sample(60, 5, 0.5)])])
    reply = client.report(client.enrol(TOKEN, "n1").secret, Report(STATUS, [batch]))
    assert reply.orders == [Order(7, "k", Values(9))]
    assert server.samples("web") == [Sample(60, 5, 0.5)]
    assert server.paths[0] == f"/trimtab{ENROL_PATH}"


@pytest.mark.parametrize(
    ("host", "is_trusted", "passes"), [("127.0.0.1", True, True), ("127.0.0.1", False, False), ("other", True, False)]
)
def test_it_verifies_the_certificate(tmp_path, host, is_trusted, passes):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(host).configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with Receiver(context) as server:
        client = Client(server.url, tmp_path / "ca.pem" if is_trusted else None)
        if passes:
            assert client.enrol(TOKEN, "n1").secret == server.secret
        else:
            with pytest.raises(ServerError, match="not trusted"):
                client.enrol(TOKEN, "n1")
            assert server.paths == []


def test_it_follows_no_redirect(server):
    server.intercept = lambda _: (307, {})
    with pytest.raises(ServerError, match="not followed"):
        Client(server.url).enrol(TOKEN, "n1")
    assert server.paths == [ENROL_PATH]


@pytest.mark.parametrize("host", ["trimtab.invalid", "192.0.2.1", "localhost.invalid", "127.0.0.1.invalid"])
def test_plain_http_beyond_loopback_needs_consent(monkeypatch, host):
    monkeypatch.delattr(socket, "getaddrinfo")
    with pytest.raises(UserError, match="--allow-plain-http"):
        Client(f"http://{host}")
    assert Client(f"http://{host}", allow_plain_http=True).identity == f"http://{host}:80"


@pytest.mark.parametrize(
    "url", ["", "host:80", "ftp://h", "https://h:port", "https://a:b@h", "https://[", "https://a b"]
)
def test_a_bad_url_is_explained(url):
    with pytest.raises(UserError, match="--server must be"):
        Client(url)


def test_only_a_loopback_server_may_move_its_port():
    assert Client("http://localhost:8000").identity == Client("http://[::1]:9000").identity
    assert Client("https://a.invalid").identity != Client("https://a.invalid:8443").identity


@pytest.mark.parametrize(
    "answer",
    [
        "<html>",
        {},
        {"clock": float("nan")},
        {"clock": 1, "orders": [{"id": 1, "task_key": "k", "values": {"memory_max_bytes": "x"}}]},
    ],
)
def test_an_answer_that_is_no_reply_is_an_error(server, answer):
    server.intercept = lambda _: (200, answer)
    with pytest.raises(ServerError, match="did not answer like"):
        Client(server.url).report("secret", Report(STATUS))
