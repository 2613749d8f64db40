"""From a workload's digests to its advice."""

from collections.abc import Iterator, Sequence

from capacity.sizing.advice import PROVISIONAL_AFTER_SECONDS, SHRINK_AFTER_SECONDS, Advice, Ask, Context, Finding, Use
from capacity.sizing.cpu import find_throttling, size_cpu
from capacity.sizing.digest import Digest
from capacity.sizing.kills import find_kills
from capacity.sizing.leak import find_leak
from capacity.sizing.maturity import maturity_after, observed_seconds
from capacity.sizing.memory import NEAR_LIMIT_SHARE, MemoryEvidence, size_memory
from capacity.sizing.policies import POLICIES
from capacity.sizing.record import WINDOW_DAYS, Record
from capacity.sizing.replicas import find_uneven_replicas
from capacity.sizing.settling import Number
from capacity.sizing.startup import learn_starts
from capacity.sizing.steady import Steady
from capacity.units import DAY, format_bytes, format_duration


def advise(digests: Sequence[Digest], context: Context) -> Advice:
    """The digests may come in any order, and a day may have several."""
    if not digests:
        nothing = [_too_little_history(0)]
        return Advice("waiting", 0, context.ask or Ask(), Use(), startup_unbounded=True, findings=nothing)
    record = Record(digests, POLICIES[context.policy].window_days)
    ask = context.ask or record.latest_ask()
    # Old history still bounds the limit, but it is no ground for a shrink today.
    lately = record.hours[record.hours["until"] > context.now - WINDOW_DAYS * DAY]
    cpu_seconds, memory_seconds = (observed_seconds(lately, column) for column in ("cpu_cores", "memory_peak_bytes"))
    history_seconds = max(cpu_seconds, memory_seconds)
    maturity = maturity_after(history_seconds)
    # A resource that was measured for less time than the other does not borrow its maturity.
    shrink_cpu, shrink_memory = (maturity_after(own) == maturity != "waiting" for own in (cpu_seconds, memory_seconds))

    starts = learn_starts(record, context.tuning.startup_seconds)
    steady = Steady(record, starts, young_workload=maturity == "waiting")
    kills, leak, throttling = find_kills(record), find_leak(record), find_throttling(steady)
    memory = MemoryEvidence(steady, starts, kills, leaking=leak is not None)
    numbers = size_cpu(steady, starts, throttling, ask, context, may_shrink=shrink_cpu)
    numbers |= size_memory(memory, ask, context, may_shrink=shrink_memory)

    findings = [
        kills.finding(context.now) if kills and kills.recent else None,
        leak.finding(ask.memory_limit_bytes) if leak else None,
        throttling.finding() if throttling else None,
        *_memory_findings(memory, numbers, ask, context),
        _over_ceiling(numbers),
        find_uneven_replicas(record),
        None if starts.seen else _startup_unseen(memory.lifetime_peak_bytes),
        None if maturity == "ready" else _too_little_history(history_seconds),
    ]
    amounts = {name: number.amount for name, number in numbers.items()}
    return Advice(
        maturity,
        history_seconds,
        ask,
        record.use(),
        cpu_cores=amounts.get("cpu_cores"),
        cpu_limit_cores=amounts.get("cpu_limit_cores"),
        memory_bytes=int(amounts.get("memory_bytes", 0)) or None,
        memory_max_bytes=int(amounts.get("memory_max_bytes", 0)) or None,
        startup=starts.startup,
        startup_unbounded=not starts.seen and not memory.lifetime_peak_bytes,
        findings=[finding for finding in findings if finding],
        reasons={name: number.reason for name, number in numbers.items()},
    )


def _memory_findings(
    memory: MemoryEvidence, numbers: dict[str, Number], ask: Ask, context: Context
) -> Iterator[Finding]:
    peak, limit = memory.steady.record.memory_peak_bytes, ask.memory_limit_bytes
    reserved = numbers.get("memory_bytes")
    advised_limit = numbers.get("memory_max_bytes", reserved)
    # A hard limit is tight by design, so closeness is news only where it calls for a higher one.
    raised = limit and advised_limit and advised_limit.amount > limit
    if limit and raised and peak >= NEAR_LIMIT_SHARE * limit and not (memory.kills and memory.kills.recent):
        yield Finding(
            "near_limit",
            f"Its peak of {format_bytes(peak)} is {peak / limit:.0%} of its limit of {format_bytes(limit)}.",
        )
    needed = max(memory.peak().amount, reserved.amount if reserved else 0)
    if context.node_memory_bytes and needed > context.node_memory_bytes:
        yield Finding(
            "too_big_for_node",
            f"It needs {format_bytes(needed)}, and the largest node has {format_bytes(context.node_memory_bytes)}.",
        )


def _over_ceiling(numbers: dict[str, Number]) -> Finding | None:
    # A limit comes after its reservation, and has the more to say.
    notes = {name.startswith("cpu"): number.over_ceiling for name, number in numbers.items() if number.over_ceiling}
    return Finding("over_ceiling", " ".join(notes.values())) if notes else None


def _startup_unseen(lifetime_peak_bytes: float) -> Finding:
    consequence = (
        f"The limit stays at or above the kernel's lifetime peak of {format_bytes(lifetime_peak_bytes)}."
        if lifetime_peak_bytes
        else "A lower limit could kill the next start: restart it once while it is being measured."
    )
    return Finding("startup_unseen", f"No start has been seen, so what it takes to start is unknown. {consequence}")


def _too_little_history(seconds: int) -> Finding:
    wait = f"A shrink can be approved in {format_duration(SHRINK_AFTER_SECONDS - seconds)}."
    if seconds < PROVISIONAL_AFTER_SECONDS:
        wait = f"Only growth is advised for another {format_duration(PROVISIONAL_AFTER_SECONDS - seconds)}. {wait}"
    observed = f"Observed for {format_duration(seconds)}." if seconds else "Nothing has been measured yet."
    return Finding("too_little_history", f"{observed} {wait}")
