import signal
import time


class StopSignals:
    """Turns the first Ctrl-C, SIGTERM or SIGHUP into KeyboardInterrupt. Later ones must not cut the clean-up short."""

    def __init__(self) -> None:
        self._is_stopping = False
        signal.signal(signal.SIGINT, self._stop)
        signal.signal(signal.SIGTERM, self._stop)
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
            signal.signal(signal.SIGHUP, self._stop)

    def _stop(self, *_: object) -> None:
        if not self._is_stopping:
            self._is_stopping = True
            raise KeyboardInterrupt

    def sleep(self, seconds: float) -> None:
        # Python drops an exception that is raised while a finalizer runs.
        if self._is_stopping:
            raise KeyboardInterrupt
        time.sleep(seconds)
