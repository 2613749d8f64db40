"""Reaching a change's job, and how long to keep trying."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from capacity.cluster.connection import nomad
from capacity.nomad.errors import NomadError, StaleIndexError, UnreachableError
from capacity.nomad.remote_job import RemoteJob
from capacity.units import MINUTE
from enforcement.changes.models import Change
from enforcement.changes.routes.base import Working

OUTAGE_SECONDS = 15 * MINUTE
T = TypeVar("T")


@contextmanager
def remote_job(change: Change) -> Iterator[RemoteJob]:
    if not (client := nomad()):
        raise UnreachableError("NOMAD_ADDR is not set.", never_sent=True)
    with client:
        yield RemoteJob(client, change.ledger["namespace"], change.ledger["job"])


def attempt(change: Change, step: Callable[[RemoteJob], T], give_up: Callable[[str], T]) -> T | Working:
    try:
        with remote_job(change) as remote:
            progress = step(remote)
    except StaleIndexError:
        return Working("The job moved just then, so it is read again.")
    except NomadError as error:
        if isinstance(error, UnreachableError) and not has_lasted(change, "unreachable_since", OUTAGE_SECONDS):
            return Working(str(error))
        progress = give_up(str(error))
    forget(change, "unreachable_since")
    return progress


def has_lasted(change: Change, key: str, seconds: float) -> bool:
    """Since it was first asked under this key."""
    if not change.ledger.get(key):
        change.write_down({key: time.time()})
    return bool(time.time() - change.ledger[key] > seconds)


def forget(change: Change, *keys: str) -> None:
    if any(map(change.ledger.get, keys)):
        change.write_down(dict.fromkeys(keys))
