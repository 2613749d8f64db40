"""What an operator should know beside the numbers."""

from capacity.sizing.advice import PROVISIONAL_AFTER_SECONDS, SHRINK_AFTER_SECONDS, Ask, Context, Finding
from capacity.sizing.evidence import MemoryEvidence
from capacity.sizing.limit import SCRAPED_SHARE
from capacity.sizing.memory import NEAR_LIMIT_SHARE
from capacity.sizing.policies import POLICIES
from capacity.sizing.settling import Number
from capacity.units import format_bytes, format_duration


def memory_findings(
    memory: MemoryEvidence, numbers: dict[str, Number], ask: Ask, context: Context
) -> list[Finding | None]:
    return [
        memory.kills.finding(context.now) if memory.kills and (memory.killed_lately or memory.sized_by_kill) else None,
        _too_big_for_node(memory, numbers, context),
        _near_limit(memory, numbers, ask.memory_limit_bytes),
        memory.leak.finding(ask.memory_limit_bytes) if memory.leak else None,
        memory.pressure,
        memory.following.finding() if memory.following else None,
        memory.cache.finding() if memory.cache else None,
        _scraped(POLICIES[context.policy].room_factor) if memory.scraped else None,
        None if memory.starts.seen else _startup_unseen(memory.lifetime_peak_bytes),
    ]


def _too_big_for_node(memory: MemoryEvidence, numbers: dict[str, Number], context: Context) -> Finding | None:
    reserved = numbers["memory_bytes"].amount if "memory_bytes" in numbers else 0
    needed, node_bytes = max(memory.peak.amount, reserved + context.group_memory_bytes), context.node_memory_bytes
    if not node_bytes or needed <= node_bytes:
        return None
    who = "With its group it" if context.group_memory_bytes and needed > memory.peak.amount else "It"
    message = f"{who} needs {format_bytes(needed)}, and the largest node has {format_bytes(node_bytes)}."
    return Finding("too_big_for_node", message)


def _near_limit(memory: MemoryEvidence, numbers: dict[str, Number], limit: int | None) -> Finding | None:
    peak = memory.steady.record.memory_peak_bytes
    advised = numbers.get("memory_max_bytes") or numbers.get("memory_bytes")
    # A hard limit is tight by design, so closeness is news only where it calls for a higher one.
    if not limit or not advised or advised.amount <= limit or peak < NEAR_LIMIT_SHARE * limit or memory.killed_lately:
        return None
    return Finding(
        "near_limit", f"Its peak of {format_bytes(peak)} is {peak / limit:.0%} of its limit of {format_bytes(limit)}."
    )


def _scraped(room_factor: float) -> Finding:
    return Finding(
        "scraped",
        "Most of this history was scraped, and readings that far apart miss short peaks, such as a quick start's. "
        f"The limit gets another {room_factor * SCRAPED_SHARE:.0%} of the peak until agents have measured more.",
    )


def _startup_unseen(lifetime_peak_bytes: float) -> Finding:
    consequence = (
        f"The limit stays at or above the kernel's lifetime peak of {format_bytes(lifetime_peak_bytes)}."
        if lifetime_peak_bytes
        else "A lower limit could kill the next start: restart it once while it is being measured."
    )
    return Finding(
        "startup_unseen", f"No start has been seen in full, so what it takes to start is unknown. {consequence}"
    )


def above_ceiling(numbers: dict[str, Number]) -> Finding | None:
    # A limit comes after its reservation, and has the more to say.
    notes = {name.startswith("cpu"): number.above_ceiling for name, number in numbers.items() if number.above_ceiling}
    return Finding("above_ceiling", " ".join(notes.values())) if notes else None


def too_little_history(seconds: int) -> Finding:
    wait = f"A shrink can be approved in {format_duration(SHRINK_AFTER_SECONDS - seconds)}."
    if seconds < PROVISIONAL_AFTER_SECONDS:
        wait = f"Only growth is advised for another {format_duration(PROVISIONAL_AFTER_SECONDS - seconds)}. {wait}"
    observed = f"Observed for {format_duration(seconds)}." if seconds else "Nothing has been measured yet."
    return Finding("too_little_history", f"{observed} {wait}")
