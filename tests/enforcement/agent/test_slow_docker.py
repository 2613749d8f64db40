"""A Docker daemon that hangs, beside a plain cgroup whose change must be undone."""

import json
import threading
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingUnixStreamServer
from types import SimpleNamespace

import pytest

from capacity.protocol import Order, Reply, Undo, Values, Watch
from capacity.units import MIB
from enforcement.agent.desk import Desk
from enforcement.agent.orders.managers import docker
from tests.enforcement.agent.test_orders import enforcer, no_waiting, value  # noqa: F401
from tests.support.site import wait_for

WEB_CHANGE, CONTAINER_CHANGE = 1, 2


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        node = self.server.node
        if not node.is_answering.is_set():
            node.is_stuck.set()
            node.is_answering.wait()
        if length := int(self.headers.get("Content-Length", 0)):
            node.container.set_limit(json.loads(self.rfile.read(length))["Memory"] // MIB)
        answer = {"HostConfig": {"Memory": int(value(node.container) * MIB)}}
        self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + json.dumps(answer).encode())

    do_POST = do_GET  # noqa: N815


@pytest.fixture
def node(v2_machine, monkeypatch):
    """Both tasks have been lowered from 512 MiB to 256 and are watched. Then Docker stops answering."""
    machine = v2_machine
    monkeypatch.setattr(docker, "PATIENCE_SECONDS", 0.02, raising=False)
    node = SimpleNamespace(machine=machine, is_answering=threading.Event(), is_stuck=threading.Event(), outcomes={})
    node.web, node.container = machine.task(), machine.task(f"apps/{'a' * 64}")
    for each in (node.web, node.container):
        each.set_limit(512)
    machine.start_agent("apps/*")
    node.keys = {task.kind: task.key for task in machine.running().values()}
    monkeypatch.chdir(machine.folder)  # a socket's path must be short
    with ThreadingUnixStreamServer("docker.sock", Handler) as daemon:
        daemon.node = node
        threading.Thread(target=daemon.serve_forever, args=[0.01]).start()
        node.is_answering.set()
        agent = enforcer(machine, docker_socket="docker.sock")
        for change, kind in {WEB_CHANGE: "cgroup", CONTAINER_CHANGE: "container"}.items():
            agent.carry_out(Order(change, node.keys[kind], Values(256 * MIB), change, Watch(2**32)))
        agent.watch()
        node.is_answering.clear()
        node.desk = Desk(lambda: agent, has_journal=True)
        thread = threading.Thread(target=node.desk.run, args=[lambda each, _: node.outcomes.update({each.order: each})])
        thread.start()
        yield node
        node.is_answering.set()
        node.desk.stop()
        thread.join()
        daemon.shutdown()


def get_stuck(node, over):
    if over == "order":
        node.desk.submit(Reply(0, orders=[Order(3, node.keys["container"], Values(300 * MIB), 3)]))
    elif over == "undo":
        node.desk.submit(Reply(0, undos=[Undo(3, CONTAINER_CHANGE)]))
    else:  # a kill that no task accounts for
        node.machine.count_kills(1)
        node.machine.run(1)
        node.desk.tick()
    assert node.is_stuck.wait(5)


def kill(node, cgroup):
    cgroup.set(kills=1)
    node.machine.count_kills(2)
    node.machine.run(1)
    node.desk.tick()


@pytest.mark.parametrize("over", ["order", "undo", "question"])
@pytest.mark.parametrize("is_asked_for", [False, True])
def test_an_undo_that_needs_no_docker_does_not_wait_for_it(node, over, is_asked_for):
    get_stuck(node, over)
    if is_asked_for:
        node.desk.submit(Reply(0, undos=[Undo(4, WEB_CHANGE)]))
    else:
        kill(node, node.web)
    wait_for(lambda: 4 in node.outcomes if is_asked_for else node.machine.outbox.waiting(), 5)
    assert (value(node.web), value(node.container)) == (512, 256)
    node.is_answering.set()
    if over != "question":
        assert wait_for(lambda: node.outcomes.get(3)).result == "applied"
        assert value(node.container) == {"order": 300, "undo": 512}[over]


def test_an_undo_never_overtakes_the_order_that_docker_is_busy_with(node):
    get_stuck(node, "order")
    node.desk.submit(Reply(0, undos=[Undo(4, 3), Undo(5, WEB_CHANGE)]))
    wait_for(lambda: 5 in node.outcomes, 5)
    node.is_answering.set()
    wait_for(lambda: 4 in node.outcomes)
    assert (list(node.outcomes), value(node.container)) == ([5, 3, 4], 256)


def test_harm_to_a_container_is_undone_once_docker_answers(node):
    get_stuck(node, "question")
    kill(node, node.container)
    node.desk.submit(Reply(0, undos=[Undo(4, WEB_CHANGE)]))
    wait_for(lambda: 4 in node.outcomes, 5)
    node.is_answering.set()
    (event,) = wait_for(node.machine.outbox.waiting)
    assert (event.change, event.kind, value(node.container)) == (CONTAINER_CHANGE, "undone", 512)


def test_docker_is_given_up_on_in_the_end(node, monkeypatch):
    monkeypatch.setattr(docker, "TIMEOUT_SECONDS", 0.1)
    get_stuck(node, "order")
    assert "Cannot reach Docker" in wait_for(lambda: node.outcomes.get(3)).reason
