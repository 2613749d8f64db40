"""A task's kills and crashes, from the events that Nomad keeps of it."""

from collections.abc import Iterator
from typing import NamedTuple

from capacity.nomad.client import Json

KEPT_EVENTS = 10
SIGNAL_KILLS_WITHIN_NS = 5 * 10**9
# These never say that a kill was for memory, so a SIGKILL that nobody asked Nomad for is taken for one.
_SILENT_DRIVERS = ("raw_exec", "java")


class Failure(NamedTuple):
    at_ns: int
    is_oom: bool


def failures(events: list[Json], driver: str) -> Iterator[Failure]:
    """A restart, stop or signal that went through Nomad is none."""
    is_meant = len(events) >= KEPT_EVENTS  # what asked for it may have been dropped
    signalled_ns = 0
    for event in events:
        kind, at_ns, details = event["Type"], event["Time"], event.get("Details") or {}
        if kind in ("Started", "Restart Signaled", "Killing"):
            is_meant = kind != "Started"
        elif kind == "Signaling":
            signalled_ns = at_ns
        elif kind == "Driver Failure" or details.get("oom_killed") == "true":
            yield Failure(at_ns, kind != "Driver Failure")
        elif kind == "Terminated" and not is_meant and at_ns - signalled_ns > SIGNAL_KILLS_WITHIN_NS:
            exit_code, signal = details.get("exit_code", "0"), details.get("signal", "0")
            if (exit_code, signal) != ("0", "0"):
                yield Failure(at_ns, driver in _SILENT_DRIVERS and (signal == "9" or exit_code == "137"))
