"""Beat's file of the times of last runs. Losing it costs nothing, so it must never keep beat from starting."""

import dbm.dumb
import logging
import shelve
from pathlib import Path

from celery.beat import PersistentScheduler

log = logging.getLogger("trimtab")


class ForgivingScheduler(PersistentScheduler):
    """Celery's own recovers from only some kinds of damage."""

    schedule_filename: str

    def _open_schedule(self) -> shelve.Shelf[object]:
        path = Path(self.schedule_filename)
        try:
            with open_state(path) as state:
                dict(state)
        except Exception:  # damaged pickles can raise anything
            log.warning("Starting %s afresh, since it cannot be read.", path)
            for part in path.parent.glob(f"{path.name}.*"):
                part.unlink()
        return open_state(path, writeback=True)


def open_state(path: Path, writeback: bool = False) -> shelve.Shelf[object]:
    # From Python 3.13 on, shelve's default is SQLite, and does not work with the pysqlite3 that stands in for it.
    return shelve.Shelf(dbm.dumb.open(path), writeback=writeback)
