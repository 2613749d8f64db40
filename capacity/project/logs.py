import logging


class Formatter(logging.Formatter):
    """A broker that goes away is no bug, wherever Celery happens to notice, so it gets no traceback."""

    def format(self, record: logging.LogRecord) -> str:
        if record.exc_info:
            import redis  # here, so that commands start without it

            if isinstance(error := record.exc_info[1], redis.ConnectionError):
                record.exc_info, record.exc_text = None, str(error)
        return super().format(record)
