"""Which nodes a rule matches, for showing before and after it is saved."""

from dataclasses import dataclass, field

from capacity.cluster.models import Client
from capacity.cluster.placing import facts_of
from capacity.fleet.models import EnvironmentRule, Node
from capacity.fleet.placing import matches


@dataclass
class Coverage:
    """Names of nodes."""

    places: list[str] = field(default_factory=list)
    passes_over: list[str] = field(default_factory=list)  # they match, but their own label or an earlier rule wins


class Fleet:
    """Agents' nodes and Nomad's clients, read once for any number of rules."""

    def __init__(self) -> None:
        nodes = Node.objects.exclude(environment=None).values_list("name", "client__spec", "labels")
        clients = Client.objects.filter(agent=None).values_list("name", "spec")
        self._facts = [(name, facts_of(spec or {}, labels)) for name, spec, labels in nodes]
        self._facts += [(name, facts_of(spec, {})) for name, spec in clients]
        self._facts.sort(key=lambda pair: pair[0])
        self._rules = list(EnvironmentRule.objects.all())

    def coverage(self, rule: EnvironmentRule) -> Coverage:
        """The rule need not be saved. With no position, it comes last."""
        others = [each for each in self._rules if each.pk != rule.pk]
        earlier = others[: rule.position - 1] if rule.position else others
        coverage = Coverage()
        for name, facts in self._facts:
            if matches(rule, facts):
                is_taken = facts.labels.get("environment") or any(matches(each, facts) for each in earlier)
                (coverage.passes_over if is_taken else coverage.places).append(name)
        return coverage
