"""A loopback server that speaks the agent protocol, and the real agent as a child process."""

import gzip
import json
import os
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from capacity.protocol import ENROL_PATH, Sample

TOKEN = "agent-token"


def eventually(check, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.1)
    return result


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(gzip.decompress(self.rfile.read(int(self.headers["Content-Length"]))))
        status, answer = self.server.answer(self.path, self.headers["Authorization"].removeprefix("Bearer "), message)
        self.send_response(status)
        if status == 307:
            self.send_header("Location", f"{self.server.url}/elsewhere")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_):
        pass


class Receiver(ThreadingHTTPServer):
    def __init__(self, tls=None, report_seconds=1):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.report_seconds, self.skew_seconds = report_seconds, 0
        self.paths, self.enrolled, self.statuses, self.orders, self.batches = [], [], [], [], {}
        self.holds, self.undos, self.secret = [], [], None
        self.intercept = lambda message: None  # may return a status and an answer
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def answer(self, path, secret, message):
        self.paths.append(path)
        if intercepted := self.intercept(message):
            return intercepted
        if secret != (TOKEN if path.endswith(ENROL_PATH) else self.secret):
            return 401, {"detail": "Unknown token."}
        if path.endswith(ENROL_PATH):
            self.enrolled.append(message["name"])
            self.secret = f"secret-{len(self.enrolled)}"
            return 201, {"secret": self.secret}
        self.batches = self.batches | {batch["key"]: batch for batch in message["batches"]}
        self.statuses.append(message["status"])
        orders = [order for order in self.orders if not self.answered(order["id"])]
        undos = [undo for undo in self.undos if not self.answered(undo["id"])]
        work = {"orders": orders, "undos": undos, "holds": self.holds}
        return 200, {"clock": time.time() + self.skew_seconds, "report_seconds": self.report_seconds, **work}

    def running(self, workload):
        tasks = [each["task"] for status in self.statuses[-1:] for each in status["running"]]
        return next((task for task in tasks if task["workload"] == workload), None)

    def tracks(self, workload):
        tracks = [track for batch in self.batches.values() for track in batch["tracks"]]
        return [track for track in tracks if track["task"]["workload"] == workload]

    def samples(self, workload):
        return [Sample(*sample) for track in self.tracks(workload) for sample in track["samples"]]

    def answered(self, order_id):
        """The order's outcome, and the status that it came with."""
        pairs = ((outcome, status) for status in self.statuses for outcome in status["outcomes"])
        return next((pair for pair in pairs if pair[0]["order"] == order_id), None)

    def order(self, workload, memory_max_bytes=None, change=0, watch=None, **values):
        key = eventually(lambda: self.running(workload))["key"]
        order_id = len(self.orders + self.undos) + 1
        values["memory_max_bytes"] = memory_max_bytes
        self.orders.append({"id": order_id, "task_key": key, "values": values, "change": change, "watch": watch})
        return eventually(lambda: self.answered(order_id))

    def undo(self, change):
        undo_id = len(self.orders + self.undos) + 1
        self.undos.append({"id": undo_id, "change": change})
        return eventually(lambda: self.answered(undo_id))[0]

    def events(self, change):
        events = {event["key"]: event for status in self.statuses for event in status["events"]}
        return [event for event in events.values() if event["change"] == change]


def start_agent(url, state_folder, *options, token=TOKEN, **popen_options):
    command = [sys.executable, "-m", "capacity.project.cli", "agent", "--server", url, "--state-dir", state_folder]
    command += ["--docker-socket", f"{state_folder}/no-docker"]  # unless the options name a lab's
    return subprocess.Popen([*command, *options], env=os.environ | {"TRIMTAB_TOKEN": token}, **popen_options)
