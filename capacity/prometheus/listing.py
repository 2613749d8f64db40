"""The instances that a server has series for. None lies within another, and none comes from two sources."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from capacity.prometheus.promql import selector
from capacity.prometheus.queries import Queries, Window
from capacity.prometheus.source import Identity, Source
from capacity.protocol import MAX_NAME_LENGTH


@dataclass
class Instance:
    identity: Identity
    source: Source
    metric: str  # that it was first listed by
    series_count: int = 0
    label_values: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))


@dataclass
class Listing:
    workloads: dict[str, list[Instance]]
    unnamed: set[str]  # keys


def list_instances(queries: Queries, sources: Sequence[Source], matchers: Sequence[str], window: Window) -> Listing:
    """A task that two sources have goes to the first."""
    found: dict[str, Instance] = {}
    for source in sources:
        for metric, labels in _listed_series(queries, source, matchers, window):
            if identity := source.identify(labels):
                instance = found.setdefault(identity.key, Instance(identity, source, metric))
                if instance.source is source:
                    _add_series(instance, identity, labels)
    cgroups = {instance.identity.cgroup for instance in found.values()}
    listing = Listing({}, set())
    for key, instance in sorted(found.items()):
        name, cgroup = instance.identity.workload, instance.identity.cgroup
        if any(cgroup[:length] in cgroups for length in range(2, len(cgroup))):
            continue
        if name and name.isprintable() and len(name) <= MAX_NAME_LENGTH:
            listing.workloads.setdefault(name, []).append(instance)
        else:
            listing.unnamed.add(key)
    return listing


def _listed_series(
    queries: Queries, source: Source, matchers: Sequence[str], window: Window
) -> Iterator[tuple[str, dict[str, str]]]:
    for alternatives in source.listed:
        for metric in alternatives:
            if listed := queries.labels(selector(metric, matchers), window):
                yield from ((metric, labels) for labels in listed)
                break


def _add_series(instance: Instance, identity: Identity, labels: dict[str, str]) -> None:
    # cAdvisor may see a cgroup before its runtime has said whose it is.
    if identity.version and not instance.identity.version:
        instance.identity = identity
    instance.series_count += 1
    for name in {"instance", *instance.source.selected_by}:
        instance.label_values[name].add(labels.get(name, ""))
