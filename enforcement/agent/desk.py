"""The thread that takes the server's orders, undos and holds. A write can block, and must not hold up sampling."""

import threading
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from capacity.protocol import MAX_REASON_LENGTH, Hold, Order, Outcome, Reply, Undo
from enforcement.agent.names import valid_name

if TYPE_CHECKING:
    from enforcement.agent.orders.enforcer import Enforcer

# In this time a change that is under way ends, unless its manager hangs. The journal then sees to it.
MAX_CHANGE_SECONDS = 7


class Desk:
    """Most nodes never get an order, so the code that enforces is loaded only once there is something to do."""

    def __init__(self, make_enforcer: Callable[[], "Enforcer"], has_journal: bool) -> None:
        self._make_enforcer = make_enforcer
        self._enforcer = make_enforcer() if has_journal else None
        self._lock, self._wake = threading.Lock(), threading.Event()
        self._waiting: dict[Undo | Order, None] = {}  # in the order of arrival
        self._holds: list[Hold] | None = None  # until the server has spoken, those in the journal stand
        self._undone: dict[Undo, Outcome] = {}
        self._is_stopping = False

    def submit(self, reply: Reply) -> None:
        with self._lock:
            self._waiting |= dict.fromkeys([*reply.undos, *reply.orders])
            has_work = self._waiting or (reply.holds != self._holds and (reply.holds or self._enforcer))
            self._holds = reply.holds
        if has_work:
            self._wake.set()

    def tick(self) -> None:
        if self._enforcer and self._enforcer.has_duties:
            self._wake.set()

    def boosted_keys(self) -> set[str]:
        return self._enforcer.boosted_keys() if self._enforcer else set()

    def stop(self) -> None:
        self._is_stopping = True
        self._wake.set()

    def run(self, deliver: Callable[[Outcome, bool], None]) -> None:
        taken = None
        while self._wake.wait() and not self._is_stopping:
            self._wake.clear()
            enforcer = self._enforcer = self._enforcer or self._make_enforcer()
            enforcer.while_docker_is_slow(partial(self._serve_other_undos, enforcer, deliver))
            with self._lock:
                holds = self._holds
                request = min(self._waiting, key=lambda each: isinstance(each, Order), default=None)
            if holds is not None and holds != taken:
                enforcer.take_holds(taken := holds)
            enforcer.watch()
            if request and request in self._waiting:  # it may have been served while Docker was slow
                self._serve(enforcer, deliver, request)
            if request or enforcer.keep_holds() or self._is_stopping:
                self._wake.set()
        if self._enforcer:
            self._enforcer.stop()

    def _serve_other_undos(self, enforcer: "Enforcer", deliver: Callable[[Outcome, bool], None]) -> None:
        with self._lock:
            undos = [each for each in self._waiting if isinstance(each, Undo)]
        for request in undos:
            if not enforcer.waits_for_docker(request.change):
                self._serve(enforcer, deliver, request)

    def _serve(self, enforcer: "Enforcer", deliver: Callable[[Outcome, bool], None], request: Undo | Order) -> None:
        deliver(*self._answer(enforcer, request))
        with self._lock:
            del self._waiting[request]

    def _answer(self, enforcer: "Enforcer", request: Undo | Order) -> tuple[Outcome, bool]:
        """The outcome, and whether it has been given before."""
        if isinstance(request, Order):
            is_repeat, outcome = enforcer.has_answered(request), enforcer.carry_out(request)
        else:
            is_repeat = request in self._undone
            outcome = self._undone[request] = self._undone.get(request) or enforcer.undo(request)
        outcome.reason = outcome.reason and valid_name(outcome.reason, MAX_REASON_LENGTH)
        return outcome, is_repeat
