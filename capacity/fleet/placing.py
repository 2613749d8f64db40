"""Which environment a node belongs to."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase

from capacity.fleet.models import DEFAULT_ENVIRONMENT, EnvironmentRule


@dataclass(frozen=True)
class NodeFacts:
    """`labels` are Nomad's meta with the agent's labels over them. The rest is `None` outside Nomad."""

    labels: Mapping[str, str]
    pool: str | None = None
    node_class: str | None = None
    datacenter: str | None = None


def environment_for(node: NodeFacts, rules: Iterable[EnvironmentRule]) -> str:
    """A node that names its own environment is believed."""
    return node.labels.get("environment") or next(
        (rule.environment.name for rule in rules if matches(rule, node)), DEFAULT_ENVIRONMENT
    )


def matches(rule: EnvironmentRule, node: NodeFacts) -> bool:
    key, _, value = rule.label.partition("=")
    conditions = [
        (rule.pool, node.pool),
        (rule.node_class, node.node_class),
        (rule.datacenter, node.datacenter),
        (rule.label and (value or "*"), node.labels.get(key)),
    ]
    return all(fact is not None and fnmatchcase(fact, glob) for glob, fact in conditions if glob)
