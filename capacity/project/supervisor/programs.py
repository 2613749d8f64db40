"""The web server, the worker and beat."""

import os
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from capacity.project.supervisor.address import Address
from capacity.project.supervisor.child import Program, python_module


def web_server(address: Address) -> Program:
    command = python_module(
        "granian",
        "capacity.project.wsgi:application",
        "--interface=wsgi",
        f"--host={address.ip}",
        f"--port={address.port}",
        "--workers=1",
        "--blocking-threads=4",
        "--workers-kill-timeout=5",
        "--no-ws",
        "--no-access-log",  # sign-in links are paths
        "--log-level=error",
    )
    hosts = filter(None, [os.environ.get("TRIMTAB_ALLOWED_HOSTS"), *address.host_names()])
    return Program("web server", command, {"TRIMTAB_ALLOWED_HOSTS": ",".join(hosts)})


def site_answers(address: Address) -> bool:
    try:
        with closing(HTTPConnection(address.local_ip, address.port, timeout=10)) as connection:
            connection.request("GET", "/healthz")
            return connection.getresponse().status == 200
    except (OSError, HTTPException):
        return False


def worker() -> Program:
    # Several threads, so that a long compaction never holds up a rollout.
    pool = ("--pool=threads", "--concurrency=4")
    return _celery("worker", *pool, "--without-gossip", "--without-mingle", "--without-heartbeat")


def beat(data_folder: Path) -> Program:
    scheduler = "capacity.project.supervisor.scheduler:ForgivingScheduler"
    return _celery("beat", f"--scheduler={scheduler}", f"--schedule={data_folder / 'beat-schedule'}")


def _celery(role: str, *options: str) -> Program:
    command = python_module("celery", "--quiet", "--skip-checks", "-A", "capacity.project.celery", role, *options)
    # Celery's warning against root is about pickled messages, and these are JSON. Its log goes to stderr.
    return Program(f"Celery {role}", command, {"PYTHONWARNINGS": "ignore:::celery.platforms"}, hide_stdout=True)
