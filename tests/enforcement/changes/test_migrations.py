import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest

from capacity.units import GIB, MIB
from tests.support.postgres import postgres
from tests.support.site import Site

CHANGE = {"route": "live", "state": "done", "memory_max_bytes": 512 * MIB, "memory_limits_before": [GIB, None]}
STEP = {"state": "applied", "memory_before_bytes": GIB, "memory_read_back_bytes": 512 * MIB}
STORE_AS_RELEASE_0_1 = f"""
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils.timezone import now

released = [("accounts", "0002_append_only_audit")]
released += [(app, "0001_initial") for app in ("changes", "fleet", "history", "recommendations", "uploads")]
apps = MigrationExecutor(connection).migrate(released).apps
def make(model, **fields):
    return apps.get_model(model).objects.create(**fields)
ann = make("accounts.User", username="ann", role="approver")
workload = make("fleet.Workload", environment=make("fleet.Environment", name="qa"), name="web", kind="cgroup")
change = make("changes.Change", workload=workload, requester=ann, decider=ann, decided_at=now(), **{CHANGE})
make("changes.Step", change=change, node=make("fleet.Node", name="n1"), answered_at=now(), **{STEP})
"""


@pytest.mark.parametrize("database", [lambda: nullcontext(""), postgres], ids=["SQLite", "PostgreSQL"])
def test_changes_that_release_0_1_stored_open_whole(database):
    with database() as url:
        site = Site("--no-agent", env={"DATABASE_URL": url})
        shell = [sys.executable, Path(__file__).parents[3] / "manage.py", "shell", "-v0", "-c"]
        subprocess.run([*shell, f"exec({STORE_AS_RELEASE_0_1!r}, {{}})"], env=site.env, check=True)
        with site:
            [stored] = site.api(site.token("viewer")).get("changes/").json()["results"]
    assert stored == stored | CHANGE | {"approvers": ["ann"]}
    assert stored["steps"][0] == stored["steps"][0] | STEP
