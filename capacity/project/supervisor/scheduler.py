"""Beat's scheduler. Neither a lost message nor a lost time of a last run does harm, so each costs one log line."""

import dbm.dumb
import logging
import shelve
from pathlib import Path

from celery.beat import PersistentScheduler, ScheduleEntry, SchedulingError
from kombu import Producer

log = logging.getLogger("trimtab")


class ForgivingScheduler(PersistentScheduler):
    schedule_filename: str

    def apply_entry(self, entry: ScheduleEntry, producer: Producer | None = None) -> None:
        try:
            self.apply_async(entry, producer=producer, advance=False)
        except SchedulingError as error:
            log.warning("%s", error)

    def _open_schedule(self) -> shelve.Shelf[object]:
        """Celery's own recovers from only some kinds of damage."""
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
    return shelve.Shelf(dbm.dumb.open(path), writeback=writeback)  # type: ignore[arg-type]
