"""Blocking queries, in threads of their own, so that waiting for Nomad takes none of the worker's."""

import logging
import threading
import time
from collections.abc import Callable

from capacity.cluster.connection import nomad
from capacity.nomad.client import ALL_NAMESPACES
from capacity.nomad.errors import NomadError

LISTS = ("/v1/allocations", "/v1/jobs", "/v1/nodes")
WAIT_SECONDS = 50  # below the minute after which proxies tend to hang up
RETRY_SECONDS = 5
# One event moves several lists within moments, and a busy cluster moves them all the time.
GATHER_SECONDS, REST_SECONDS = 0.05, 0.7

logger = logging.getLogger(__name__)


def watch(on_change: Callable[[], None]) -> None:
    """Until the process ends. Losing Nomad and finding it again are changes too."""
    moved = threading.Event()
    for address in LISTS:
        threading.Thread(target=_watch_list, args=[address, moved], daemon=True).start()
    threading.Thread(target=_tell, args=[moved, on_change], daemon=True).start()


def _watch_list(address: str, moved: threading.Event) -> None:
    while True:
        try:
            _follow(address, moved)
        except NomadError:  # the sync reports it
            time.sleep(RETRY_SECONDS)


def _follow(address: str, moved: threading.Event) -> None:
    if client := nomad():
        with client:
            index = 0
            try:
                while True:
                    before, index = index, client.index_of(address, index, WAIT_SECONDS, namespace=ALL_NAMESPACES)
                    if index != before:
                        moved.set()
                    time.sleep(GATHER_SECONDS if index != before else REST_SECONDS)
            finally:
                if index:
                    moved.set()


def _tell(moved: threading.Event, on_change: Callable[[], None]) -> None:
    while moved.wait():
        time.sleep(GATHER_SECONDS)
        moved.clear()
        try:
            on_change()
        except Exception:
            logger.exception("cannot ask for a sync")
        time.sleep(REST_SECONDS)
