"""Proxies on loopback that keep a change at one step, by holding or losing its messages."""

import gzip
import json
import threading
from collections import Counter
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

from capacity.protocol import REPORT_PATH
from tests.labs.nomad.network import in_background

_PASSED_ON = ("authorization", "content-type", "x-nomad-token", "x-nomad-index", "x-nomad-nexttoken")


class _Relay(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with suppress(OSError, httpx.TransportError):  # one side has gone, and the other gets no answer
            response, content = self.server.relay(self, body)
            self.send_response(response.status_code)
            for header in [*_passed_on(response.headers).items(), ("Content-Length", len(content))]:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(content)

    do_GET = do_PUT = do_POST  # noqa: N815

    def log_message(self, *_):
        pass


def _passed_on(headers):
    return {name: value for name, value in headers.items() if name.lower() in _PASSED_ON}


class _Gate(ThreadingHTTPServer):
    def __init__(self, to_port):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.port = self.server_port
        options = {"timeout": 600, "trust_env": False, "limits": httpx.Limits(max_keepalive_connections=0)}
        self._client = httpx.Client(base_url=f"http://127.0.0.1:{to_port}", **options)
        in_background(self.serve_forever)

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
        self._client.close()

    def forward(self, request, body):
        return self._client.request(request.command, request.path, content=body, headers=_passed_on(request.headers))


class NomadGate(_Gate):
    """Between a site and Nomad. `holds[job]` is "call" or "answer", of its registers. What is held goes on late."""

    def __init__(self, lab):
        super().__init__(lab.door.port)
        self.holds, self.held, self.registered = {}, set(), Counter()
        self._changed = threading.Condition()

    def release(self):
        with self._changed:
            self.holds.clear()
            self._changed.notify_all()

    def relay(self, request, body):
        is_register = request.command != "GET" and request.path.partition("?")[0] == "/v1/jobs"
        job = is_register and json.loads(body)["Job"]["ID"]
        self._hold(job, "call")
        response = self.forward(request, body)
        if job and response.is_success:
            self.registered[job] += 1
        self._hold(job, "answer")
        return response, response.content

    def _hold(self, job, what):
        with self._changed:
            while self.holds.get(job) == what:
                self.held.add(job)
                self._changed.wait()


class AgentGate(_Gate):
    """An agent's site, to give to `lab.start_agent`. It knows a Nomad task by its name in its group.

    `loses[name]` is "order", "outcome" or "undo". While `cut`, nothing passes.
    """

    def __init__(self, site):
        super().__init__(site.port)
        self.token, self.cut, self.loses, self.lost = site.token, False, {}, set()
        self.tasks, self.orders, self.undos = {}, {}, {}  # the latest of each, by name

    def relay(self, request, body):
        if self.cut:
            raise ConnectionResetError
        message = json.loads(gzip.decompress(body))
        if request.path == REPORT_PATH:
            self._sift_status(message["status"])
        response = self.forward(request, gzip.compress(json.dumps(message).encode()))
        if request.path != REPORT_PATH or not response.is_success:
            return response, response.content
        return response, json.dumps(self._sift_reply(response.json())).encode()

    def _sift_status(self, status):
        self.tasks |= {task["nomad"]["name"]: task for each in status["running"] if (task := each["task"]).get("nomad")}
        names = {order["id"]: name for name, order in self.orders.items()}
        status["outcomes"] = [each for each in status["outcomes"] if self._passes(names.get(each["order"]), "outcome")]

    def _sift_reply(self, reply):
        names = {task["key"]: name for name, task in self.tasks.items()}
        self.orders |= (orders := {names.get(each["task_key"]): each for each in reply["orders"]})
        names = {order["change"]: name for name, order in self.orders.items()}
        self.undos |= (undos := {names.get(each["change"]): each for each in reply["undos"]})
        reply["orders"] = [each for name, each in orders.items() if self._passes(name, "order")]
        reply["undos"] = [each for name, each in undos.items() if self._passes(name, "undo")]
        return reply

    def _passes(self, name, what):
        if is_lost := self.loses.get(name) == what:
            self.lost.add(name)
        return not is_lost
