import logging
import shelve
from pathlib import Path

from celery.beat import PersistentScheduler

log = logging.getLogger("trimtab")


class ForgivingScheduler(PersistentScheduler):
    """Celery's own recovers from only some kinds of damage to its file, which holds nothing but times of last runs."""

    schedule_filename: str

    def setup_schedule(self) -> None:
        path = Path(self.schedule_filename)
        try:
            with shelve.open(self.schedule_filename) as state:
                dict(state)
        except Exception:  # damaged pickles can raise anything
            log.warning("Starting %s afresh, since it cannot be read.", path)
            for part in path.parent.glob(f"{path.name}*"):
                part.unlink()
        super().setup_schedule()
