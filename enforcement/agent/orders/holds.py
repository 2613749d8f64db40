"""Keeps each hold's values on its workload, through restarts and other writers."""

import logging
from typing import NamedTuple

from capacity.protocol import Hold
from capacity.units import HOUR, MINUTE
from enforcement.agent.instance import Instance
from enforcement.agent.orders import amounts, boost, claims
from enforcement.agent.orders.amounts import MEMORY, Amounts
from enforcement.agent.orders.node import Node
from enforcement.agent.orders.records import Claim
from enforcement.agent.orders.resize import resize
from enforcement.agent.source import GoneError

log = logging.getLogger(__name__)

DRIFT_SECONDS = 5
REAPPLIES_PER_HOUR = 3
MAX_RETRY_SECONDS = 5 * MINUTE
# A refusal that passes sooner, as during a task's startup, is no news.
TELL_REFUSAL_SECONDS = MINUTE
# Whatever starts a task often sets its limits just afterwards.
SET_UP_SECONDS = 3


class _Turn(NamedTuple):
    """When an instance is next looked at, and next written to after a refusal."""

    look_at: float = 0
    write_at: float = 0
    retry_seconds: float = 1


class Keeper:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._turns: dict[tuple[int, str], _Turn] = {}

    def keep(self, running: dict[str, list[Instance]]) -> bool:
        """Writes to one instance at most, since that is slow and harm must not wait. Returns whether it did."""
        now, due, turns = self._node.now(), [], {}
        held = [claim for claim in reversed(self._node.records.claims) if claim.hold and not claim.has_given_up]
        for claim in held:
            for instance in running.get(claim.workload, ()):
                key = claim.change, instance.key
                turns[key] = turn = self._turns.get(key, _Turn())
                if now < turn.look_at or instance.key in claim.left_alone:
                    continue
                if (missing := self._look(claim, instance, running[claim.workload])) and now >= turn.write_at:
                    due.append((claim, instance, missing))
                elif instance.key in claim.settled or missing:
                    turns[key] = turn._replace(look_at=now + DRIFT_SECONDS - 0.5)
        self._turns = turns
        self._node.sampler.following.is_eager = any(c.hold and c.hold.boost and c.workload not in running for c in held)
        if due:
            self._write(*due[0])
        return bool(due)

    def _look(self, claim: Claim, instance: Instance, siblings: list[Instance]) -> Amounts:
        """Starts its boost, and returns the values that it should have and does not."""
        node, hold = self._node, claim.hold
        assert hold
        try:
            found = amounts.of_limits(instance.source.limits()) | boost.steady_values(node, instance.key)
        except GoneError:
            return {}
        wanted = claims.own_values(node, claim, instance)
        missing = amounts.differing(wanted, found)
        if instance.key not in claim.settled:
            if reason := self._objection(claim, hold, instance, {field: found[field] for field in missing}):
                if node.clock.uptime() >= instance.started + SET_UP_SECONDS:
                    claim.left_alone = _with(claim.left_alone, instance, siblings)
                    self._decline(claim, reason)
                return {}
            if not missing:
                claim.settled = _with(claim.settled, instance, siblings)
                node.journal.try_to_save()
        if hold.boost:
            boost.give(node, instance, claim.change, hold.boost)
        if claim.oom_kills and MEMORY in missing and amounts.is_lower(MEMORY, missing[MEMORY], found[MEMORY]):
            self._decline(claim, claims.KILLED_SINCE)
            del missing[MEMORY]
        return missing

    def _objection(self, claim: Claim, hold: Hold, instance: Instance, other_values: Amounts) -> str | None:
        if instance.version not in hold.versions:
            return f"An instance runs another version, {instance.version}."
        # It may start from what an earlier change, which this one was made over, wrote or replaced.
        related = claims.of_workload(self._node, claim.workload)
        holds = [each.hold for each in related[: related.index(claim) + 1] if each.hold]
        known = {
            pair for each in holds for old in (each.values, *each.replaced) for pair in amounts.of_values(old).items()
        }
        if unknown := dict(pair for pair in other_values.items() if pair not in known):
            return f"An instance started with {amounts.describe(unknown)}, which the change neither wrote nor replaced."
        return None

    def _write(self, claim: Claim, instance: Instance, missing: Amounts) -> None:
        node, key = self._node, (claim.change, instance.key)
        is_drift = instance.key in claim.settled
        # By instance, since one command may well change them all.
        claim.reapplied = {each: times for each, times in claim.reapplied.items() if each in claim.settled}
        recent = [time for time in claim.reapplied.get(instance.key, ()) if time > node.now() - HOUR]
        if len(recent) >= REAPPLIES_PER_HOUR:
            claim.has_given_up = True
            reason = f"Something else keeps changing {claim.workload}, so the agent no longer gives it "
            node.outbox.add(claim.change, "fight", f"{reason}{amounts.describe(missing)}.")
        elif (outcome := resize(node, instance, missing, claim)).result != "applied":
            seconds = min(2 * self._turns[key].retry_seconds, MAX_RETRY_SECONDS)
            self._turns[key] = _Turn(0, node.now() + seconds, seconds)
            log.info("Cannot yet give %r %s. %s", claim.workload, amounts.describe(missing), outcome.reason)
            # The waits double, so those before this one add up to about as much.
            if seconds >= TELL_REFUSAL_SECONDS and not claim.has_told_refusal:
                claim.has_told_refusal = True
                reason = f"The agent keeps trying to give {claim.workload} {amounts.describe(missing)}."
                node.outbox.add(claim.change, "refused", f"{reason} {outcome.reason}")
        else:
            self._turns[key] = _Turn()
            if is_drift:
                claim.reapplied[instance.key] = [*recent, node.now()]
                reason = f"Something else had changed {claim.workload}. It has {amounts.describe(missing)} again."
                node.outbox.add(claim.change, "reapplied", reason)
        node.journal.try_to_save()

    def _decline(self, claim: Claim, reason: str) -> None:
        """A task that keeps restarting must not say the same each time."""
        if reason not in claim.declined_for:
            claim.declined_for.append(reason)
            self._node.outbox.add(claim.change, "declined", reason)
            self._node.journal.try_to_save()

    def look_again(self) -> None:
        """After an order or an undo, which ends a boost and may uncover an older hold."""
        self._turns = {key: turn._replace(look_at=0) for key, turn in self._turns.items()}


def _with(keys: list[str], instance: Instance, siblings: list[Instance]) -> list[str]:
    return [each.key for each in siblings if each is instance or each.key in keys]
