"""Starting Django from the `trimtab` command."""

import fcntl
import os

import django
from django.conf import settings
from django.core.management import call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor

from capacity.errors import UserError


def start_django(*, upgrade: bool = False) -> None:
    """Any command sets up an empty database, but only `upgrade` alters one that older processes may be using."""
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "capacity.project.settings")
    django.setup()
    with (settings.DATA_DIR / "migrate.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            executor = MigrationExecutor(connection)
        except OperationalError as error:
            raise UserError(f"cannot open the database: {str(error).splitlines()[0]}") from None
        if not executor.migration_plan(executor.loader.graph.leaf_nodes()):
            return
        if executor.loader.applied_migrations and not upgrade:
            raise UserError("the database is from an older release. Run `trimtab up` once to migrate it.")
        call_command("migrate", interactive=False, verbosity=0)
