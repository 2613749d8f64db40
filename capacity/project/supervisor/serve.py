"""A site's life, from an empty data folder to Ctrl-C."""

import os
import socket
from collections.abc import Callable
from contextlib import suppress

from django.conf import settings
from django.db import DatabaseError, connection

from capacity.errors import UserError
from capacity.project.bootstrap import start_django
from capacity.project.data_dir import data_dir, held, working_dir
from capacity.project.supervisor import programs
from capacity.project.supervisor.address import Address
from capacity.project.supervisor.broker import start_broker
from capacity.project.supervisor.child import Program
from capacity.project.supervisor.children import Children
from capacity.project.supervisor.signals import StopSignals

WATCH_SECONDS = 0.25


def serve(
    address: Address,
    *,
    seed: Callable[[], None] | None = None,
    companion: Callable[[str], Program] | None = None,
) -> None:
    """Run the site of TRIMTAB_DATA_DIR until a signal stops it. Call it before Django has started.

    `seed` fills the migrated database while the web server starts; no Celery task runs until it returns.
    `companion` is then given the site's URL on this machine, and names one more program to supervise.
    """
    folder = data_dir()
    os.environ["TRIMTAB_DATA_DIR"] = str(folder)  # it may have been relative
    os.chdir(working_dir(folder))
    with suppress(KeyboardInterrupt), held(folder), Children() as children:
        signals = StopSignals()
        with address.reserve():
            _prepare_database(address)
            start_broker(children, folder)
        children.start_server(programs.web_server(address))
        if seed:
            seed()
        clients = [*([companion(address.url)] if companion else []), programs.worker(), programs.beat(folder)]
        welcome = _welcome(address)
        connection.close()
        children.wait_until(lambda: programs.site_answers(address), "web server")
        # Only now, so that they neither slow the web server's start nor find it missing.
        for program in clients:
            children.start_client(program)
        print(welcome, flush=True)
        while True:
            signals.sleep(WATCH_SECONDS)
            children.keep_running()


def _prepare_database(address: Address) -> None:
    try:
        start_django(upgrade=True)
    except DatabaseError as error:
        raise UserError(f"cannot set up the database: {str(error).splitlines()[0]}") from None
    from capacity.accounts.models import Site

    Site.objects.filter(pk=Site.get().pk).update(url=address.url)


def _welcome(address: Address) -> str:
    from capacity.accounts import audit, links, people

    admin = people.first_admin()
    lines = [f"Trimtab is running at {settings.PUBLIC_URL or address.url}"]
    if address.ip.is_unspecified and not settings.PUBLIC_URL:
        lines.append(f"Other machines reach it at http://{socket.gethostname()}:{address.port}, without TLS.")
    lines.append(f"Sign in as {admin}, once, within an hour: {links.create_link(audit.TRIMTAB, admin)}")
    return "\n".join([*lines, f"Its data is in {settings.DATA_DIR}. Ctrl-C stops it."])
