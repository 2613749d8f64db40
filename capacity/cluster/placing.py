"""Which environment a Nomad node belongs to."""

from collections.abc import Mapping
from functools import cache

from capacity.cluster.models import Client
from capacity.fleet.models import EnvironmentRule
from capacity.fleet.placing import NodeFacts, environment_for
from capacity.fleet.workloads import environment_named
from capacity.nomad.client import Json
from capacity.protocol import MAX_NAME_LENGTH


def facts_of(spec: Json, labels: Mapping[str, str]) -> NodeFacts:
    """Of a client's spec, and its agent's labels."""
    merged = {**(spec.get("Meta") or {}), **labels}
    if "environment" in merged:
        merged["environment"] = merged["environment"][:MAX_NAME_LENGTH]
    return NodeFacts(merged, spec.get("NodePool"), spec.get("NodeClass"), spec.get("Datacenter"))


class Placer:
    """Holds the rules as they were when it was made."""

    def __init__(self) -> None:
        self._rules = EnvironmentRule.objects.select_related("environment")
        self._environment_named = cache(environment_named)

    def environment_id(self, spec: Json, labels: Mapping[str, str]) -> int:
        return self._environment_named(environment_for(facts_of(spec, labels), self._rules)).pk


def move_clients() -> None:
    placer = Placer()
    for pk, environment_id, spec, labels in Client.objects.values_list("pk", "environment", "spec", "agent__labels"):
        if (placed := placer.environment_id(spec, labels or {})) != environment_id:
            Client.objects.filter(pk=pk).update(environment=placed)
