"""What Nomad's and cAdvisor's series have in common."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from capacity.prometheus.traces import EMPTY, Labels, Trace


class Identity(NamedTuple):
    key: str  # the same from every source and every copy of a series
    workload: str | None  # None if the labels do not say
    node: str | None = None
    version: str | None = None
    cgroup: tuple[str, ...] = ()  # its machine, and then its path


@dataclass
class Scraped:
    """One instance's series by metric name, as one scraper saw them."""

    labels: Labels
    raw: defaultdict[str, Trace] = field(default_factory=lambda: defaultdict(lambda: EMPTY))
    stepped: defaultdict[str, Trace] = field(default_factory=lambda: defaultdict(lambda: EMPTY))


class Readings(NamedTuple):
    """In cores, bytes and seconds."""

    memory: Trace = EMPTY
    anonymous: Trace = EMPTY
    cpu_cores: Trace = EMPTY
    cpu_seconds: Trace = EMPTY  # this and the next three are counters
    kills: Trace = EMPTY
    restarts: Trace = EMPTY
    launches: Trace = EMPTY
    stated_start: Trace = EMPTY  # this and the rest are stepped
    cpu_throttled_ratio: Trace = EMPTY
    cpu_ask_cores: Trace = EMPTY
    cpu_limit_cores: Trace = EMPTY
    memory_ask_bytes: Trace = EMPTY
    memory_limit_bytes: Trace = EMPTY

    def pulse(self) -> Trace:
        """A series that has a reading at every scrape."""
        return max((self.cpu_seconds, self.cpu_cores, self.memory), key=lambda trace: len(trace.time) > 0)


class Source(NamedTuple):
    # Instances are listed by the first metric of each group that the server has.
    listed: Sequence[Sequence[str]]
    selected_by: Sequence[str]  # labels
    raw: Sequence[str]
    stand_ins: Mapping[str, Sequence[str]]  # fetched only where that raw metric is missing
    stepped: Sequence[str]
    identify: Callable[[Labels], Identity | None]
    read: Callable[[Scraped], Readings]


def label(labels: Labels, *names: str) -> str:
    """The first that is set. Prometheus puts `exported_` before a label that clashes with one of its own."""
    return next((value for name in names if (value := labels.get(f"exported_{name}") or labels.get(name))), "")


def node_of(labels: Labels) -> str | None:
    address = re.sub(r":\d+$", "", label(labels, "instance"))
    return label(labels, "host", "node", "nodename", "hostname") or address or None


def working_set(usage: Trace, cache: Trace, mapped: Trace, anonymous: Trace) -> Trace:
    """Usage less the page cache that nothing maps. Shared memory counts as cache, but is mapped."""
    if not usage.value.any():
        return anonymous
    cached, in_use = (np.nan_to_num(trace.at(usage.time)) for trace in (cache, mapped))
    return Trace(usage.time, np.fmax(usage.value - np.maximum(cached - in_use, 0), anonymous.at(usage.time)))
