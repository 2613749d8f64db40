"""Measures how each watched workload fares on this node."""

from collections.abc import Callable

from capacity.protocol import Sample, Vitals
from enforcement.agent import harm
from enforcement.agent.following import Sighting, Sightings
from enforcement.agent.orders import claims
from enforcement.agent.orders.managers.choice import reopen
from enforcement.agent.orders.node import Node
from enforcement.agent.orders.records import Claim
from enforcement.agent.source import GoneError

# A manager needs a moment to learn of a kill.
SUSPICION_SECONDS = 4
# While no instance is seen, which may be a loop of crashes.
ASK_SECONDS, WATCHED_ASK_SECONDS = 30, 4
_SAMPLES_KEPT = 30


class Watcher:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._samples: dict[str, list[Sample]] = {}  # the latest of each running instance
        self._asked_at: dict[tuple[int, str], float] = {}
        self._suspicious_until = 0.0
        self._stray_kills = 0
        self._saved_host_kills: int | None = node.records.host_kills  # until the first look

    def look(self, seen: Sightings, has_workload: Callable[[str], bool]) -> dict[int, str]:
        """Each change that has hurt, and how."""
        records, now = self._node.records, self._node.now()
        active = [claim for claim in records.claims if (claim.watch or claim.hold) and has_workload(claim.workload)]
        has_missed_kills = self._saved_host_kills is not None and seen.host_kills > self._saved_host_kills
        if seen.stray_kills > self._stray_kills or has_missed_kills:
            self._suspicious_until = now + SUSPICION_SECONDS
        self._stray_kills, self._saved_host_kills = seen.stray_kills, None
        keys = {(claim.change, claim.workload) for claim in active}
        self._asked_at = {key: time for key, time in self._asked_at.items() if key in keys}
        before = records.host_kills, [_tally(claim) for claim in active]
        records.host_kills = seen.host_kills
        verdicts = {claim.change: reason for claim in active if (reason := self._judge(claim, seen, now))}
        if claims.followed(self._node) and before != (records.host_kills, [_tally(claim) for claim in active]):
            self._node.journal.try_to_save()
        return verdicts

    def _judge(self, claim: Claim, seen: Sightings, now: float) -> str | None:
        if claim.watch and now >= claim.watch.until:
            claim.watch = None
        instances = [each for each in seen.instances.get(claim.workload, ()) if each.version in claim.versions]
        news = [each for each in seen.news.get(claim.workload, ()) if each.instance.version in claim.versions]
        for sighting in news:
            self._take(claim, sighting)
        asked_at = self._asked_at.get((claim.change, claim.workload), 0)
        is_due = now > asked_at + (WATCHED_ASK_SECONDS if claim.watch else ASK_SECONDS)
        is_unsteady = any(not each.sample for each in news) or (not instances and is_due)
        if now < self._suspicious_until or is_unsteady or not asked_at:
            self._ask_managers(claim, now)
        if not claim.watch:
            return None
        tracks = [self._since_change(claim, each.key) for each in instances]
        strains = [max((harm.sustained(each, name) or 0 for each in tracks), default=None) for name in harm.STRAINS]
        restarts = max(claim.restarts_seen, claim.restarts_told)
        after = Vitals(int(now - claim.watched_since), claim.oom_kills, restarts, *strains)
        lowers = {"lowers_memory": claim.lowers_memory, "lowers_cpu": claim.lowers_cpu}
        # Those that have stopped count too, or a stop would turn an earlier rolling restart into harm.
        return harm.harm(claim.watch.before, after, instance_count=len(instances) + claim.vacancies, **lowers)

    def _take(self, claim: Claim, sighting: Sighting) -> None:
        instance, sample = sighting.instance, sighting.sample
        if sighting.kind == "end":
            self._samples.pop(instance.key, None)
        if sighting.uptime + self._node.clock.booted_at < claim.watched_since:
            return
        if sample:
            claim.oom_kills += sample.oom_kills or 0
            if claim.watch and sample.time >= instance.started + claim.watch.startup_seconds:
                self._samples[instance.key] = [*self._samples.get(instance.key, [])[-_SAMPLES_KEPT:], sample]
        elif sighting.kind == "end":
            claim.vacancies += 1
        elif claim.vacancies:  # one more instance is no restart
            claim.vacancies -= 1
            claim.restarts_seen += 1

    def _since_change(self, claim: Claim, key: str) -> list[Sample]:
        since = claim.watched_since - self._node.clock.booted_at
        return [sample for sample in self._samples.get(key, ()) if sample.time >= since - 1]

    def _ask_managers(self, claim: Claim, now: float) -> None:
        """A unit or container starts again under the same limit, and can die of it before the agent has seen it."""
        self._asked_at[claim.change, claim.workload] = now
        lasting = {edit.name: edit.manager for edit in claims.edits_of(self._node, claim) if edit.manager != "cgroup"}
        for name, kind in lasting.items():
            try:
                runs = reopen(kind, name, self._node.docker).runs()
            except GoneError:
                claims.forget(self._node, kind, name)
                continue
            except OSError:
                continue
            before, claim.runs[name] = claim.runs.get(name, runs), runs
            claim.restarts_told += max(runs.restarts - before.restarts, 0)
            has_died = runs.restarts > before.restarts or (runs.last_was_killed and not before.last_was_killed)
            if has_died and now < self._suspicious_until:
                claim.oom_kills = claim.oom_kills or 1


def _tally(claim: Claim) -> tuple[object, ...]:
    return claim.watch, claim.oom_kills, claim.vacancies, claim.restarts_seen, *claim.runs.values()
