import logging
import os
import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from celery import Celery
from django.db import transaction
from kombu.exceptions import OperationalError

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "capacity.project.settings")

_path = list(sys.path)
app = Celery("trimtab")
sys.path[:] = _path  # Celery puts the working directory first, where any file could stand in for a library
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()

logger = logging.getLogger(__name__)
Item = TypeVar("Item")


def run_soon(task_name: str) -> None:
    """Spare a sweep the wait for its next beat. With the broker down, it simply waits."""

    def send() -> None:
        try:
            with app.connection_for_write(transport_options={"max_retries": 0}) as connection:
                app.send_task(task_name, connection=connection, retry=False, expires=60, ignore_result=True)
        except OperationalError as error:
            logger.warning("%s waits for the broker: %s", task_name, error)

    transaction.on_commit(send)


def for_at_most(seconds: float, items: Iterable[Item]) -> Iterator[Item]:
    """A sweep stops before its next beat, so that sweeps don't pile up and keep rollouts waiting for a worker."""
    deadline = time.monotonic() + seconds
    for item in items:
        yield item
        if time.monotonic() > deadline:
            return
