"""A throwaway PostgreSQL. `python -m tests.support.postgres [PYTEST ARGUMENTS]` runs the database tests on one."""

import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg
import pytest

from tests.support.needs import need
from tests.support.site import free_port, wait_for

_DATABASE_FIXTURES = {"db", "transactional_db", "live_server", "django_db_setup"}


@contextmanager
def postgres():
    """Gives the DATABASE_URL of an empty database, on loopback."""
    # Debian keeps the server's programs off PATH.
    initdb = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None) or shutil.which("initdb")
    need(initdb, "PostgreSQL's server, for the tests on PostgreSQL")
    port, password = free_port(), secrets.token_hex()
    with tempfile.TemporaryDirectory(prefix="postgres-", dir="/tmp") as folder:
        options = {"cwd": folder, "env": {"PATH": os.defpath, "LC_ALL": "C"}, "stdout": subprocess.DEVNULL}
        if os.geteuid() == 0:  # which PostgreSQL refuses to run as
            shutil.chown(folder, "nobody")
            options["user"] = "nobody"
        Path(folder, "password").write_text(password)
        Path(folder, "password").chmod(0o644)
        setup = ["-D", "data", "-U", "trimtab", "--pwfile=password", "--auth=scram-sha-256", "-E", "UTF8", "--no-sync"]
        subprocess.run([initdb, *setup], check=True, **options)
        serving = ["-D", "data", "-h", "127.0.0.1", "-p", str(port), "-k", "", "-F", "-c", "log_min_messages=panic"]
        with subprocess.Popen([Path(initdb).with_name("postgres"), *serving], **options) as server:
            try:
                url = f"postgres://trimtab:{password}@127.0.0.1:{port}/postgres"
                wait_for(lambda: _answers(url))
                yield url
            finally:
                server.send_signal(signal.SIGINT)  # SIGTERM would wait for every client to leave


def _answers(url):
    with suppress(psycopg.OperationalError), psycopg.connect(url):
        return True
    return False


def pytest_collection_modifyitems(items):
    """With this module as a plugin, only the database tests run."""
    items[:] = [
        item for item in items if item.get_closest_marker("django_db") or _DATABASE_FIXTURES & {*item.fixturenames}
    ]


def main():
    try:
        with postgres() as url:
            os.environ["TEST_DATABASE_URL"] = url
            print("The database tests again, on PostgreSQL:", flush=True)
            status = pytest.main(["-p", "tests.support.postgres", *sys.argv[1:]])
    except pytest.skip.Exception as skip:
        print(f"SKIPPED: {skip}")
        return 0
    # A chosen subset may well hold no database test.
    return 0 if status == pytest.ExitCode.NO_TESTS_COLLECTED and sys.argv[1:] else status


if __name__ == "__main__":
    sys.exit(main())
