"""The thread that spools and talks to the server, so that neither can hold up sampling."""

import logging
import threading
from collections.abc import Callable

from capacity.protocol import Outcome, Reply, Status
from enforcement.agent.client import ServerError
from enforcement.agent.clock import Clock
from enforcement.agent.membership import DisplacedError, UndecidedError
from enforcement.agent.outbox import Outbox
from enforcement.agent.sampler import News
from enforcement.agent.schedule import Schedule
from enforcement.agent.uplink import Uplink

log = logging.getLogger(__name__)
# Shown even by a stand-in, which keeps routine lines to itself.
notices = logging.getLogger(f"{__name__}.notices")
notices.setLevel(logging.INFO)


class Reporter:
    def __init__(
        self,
        uplink: Uplink,
        clock: Clock,
        record: Callable[[], None],
        status: Callable[[], Status],
        carry_out: Callable[[Reply], None],
        outbox: Outbox,
    ) -> None:
        self._uplink, self._clock, self._outbox = uplink, clock, outbox
        outbox.on_event = self._hurry
        self._record, self._status, self._carry_out = record, status, carry_out
        self._changed = threading.Condition()
        self._schedule = Schedule()
        self._outcomes: list[Outcome] = []
        self._is_stopping = False
        self._is_in_touch = False
        self._logged_troubles: set[str] = set()

    def tell(self, news: News) -> None:
        if not any(news):
            return
        with self._changed:
            self._schedule.soon()
            if news.started:
                self._schedule.after_start(self._clock.uptime())
            self._changed.notify()

    def deliver(self, outcome: Outcome, is_repeat: bool) -> None:
        with self._changed:
            if outcome not in self._outcomes:
                self._outcomes.append(outcome)
            # A server that repeats an order for ever must not set off a loop at full speed.
            if is_repeat:
                self._schedule.soon()
            else:
                self._schedule.at_once()
            self._changed.notify()

    def _hurry(self) -> None:
        with self._changed:
            self._schedule.at_once()
            self._changed.notify()

    def stop(self) -> None:
        """Asks for one last report."""
        with self._changed:
            self._is_stopping = True
            self._changed.notify()

    def run(self) -> None:
        # Nothing is recorded before the first try, so the first samples are dated with the server's clock in hand.
        self._report()
        while not self._wait():
            self._record()
            self._report()
        self._report()

    def _wait(self) -> bool:
        with self._changed:
            while not self._is_stopping and (seconds := self._schedule.due - self._clock.uptime()) > 0:
                self._changed.wait(seconds)
            return self._is_stopping

    def _report(self) -> None:
        with self._changed:
            self._schedule.sending(self._clock.uptime())
            outcomes = list(self._outcomes)
        events = self._outbox.waiting()
        status = self._status()  # after the outcomes, so that it shows the limits that they speak of
        status.outcomes, status.events = outcomes, events
        try:
            reply = self._uplink.send(status)
        except ServerError as error:
            self._failed(error)
        else:
            self._outbox.remove(events)
            self._answered(reply, outcomes)

    def _failed(self, error: ServerError) -> None:
        trouble = str(error).rstrip(".")
        if trouble not in self._logged_troubles:
            if isinstance(error, DisplacedError):
                notices.info("%s.", trouble)
            elif not isinstance(error, UndecidedError):
                log.warning("%s. Samples are kept, and the agent will keep trying.", trouble)
        self._logged_troubles.add(trouble)
        self._is_in_touch = False
        with self._changed:
            self._schedule.failed(self._clock.uptime())

    def _answered(self, reply: Reply, delivered: list[Outcome]) -> None:
        self._clock.hear_server(reply.clock)
        if not self._is_in_touch:
            log.info("Reporting to the server.")
        self._is_in_touch, self._logged_troubles = True, set()
        with self._changed:
            self._outcomes = [outcome for outcome in self._outcomes if outcome not in delivered]
            self._schedule.answered(1 if self._uplink.has_backlog else reply.report_seconds)
        self._carry_out(reply)
