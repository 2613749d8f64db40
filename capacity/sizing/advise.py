"""From a workload's digests to its advice."""

from collections.abc import Sequence

from capacity.sizing.advice import Advice, Ask, Context, Use
from capacity.sizing.cpu import find_idleness, find_throttling, size_cpu
from capacity.sizing.digest import Digest
from capacity.sizing.evidence import MemoryEvidence
from capacity.sizing.findings import above_ceiling, memory_findings, too_little_history
from capacity.sizing.maturity import find_stopped, maturity_after, observed_seconds
from capacity.sizing.memory import size_memory
from capacity.sizing.policies import POLICIES
from capacity.sizing.record import Record
from capacity.sizing.replicas import find_uneven_replicas
from capacity.sizing.setbacks import clear_of
from capacity.sizing.startup import learn_starts
from capacity.sizing.steady import Steady


def advise(digests: Sequence[Digest], context: Context) -> Advice:
    """The digests may come in any order, and a day may have several."""
    if not digests:
        nothing = [too_little_history(0)]
        return Advice("waiting", 0, context.ask or Ask(), Use(), startup_unbounded=True, findings=nothing)
    record = Record(digests, POLICIES[context.policy].window_days)
    ask = context.ask or record.latest_ask()
    cpu_seconds, memory_seconds = observed_seconds(record.hours, context.now)
    history_seconds = max(cpu_seconds, memory_seconds)
    maturity = maturity_after(history_seconds)
    if not context.is_running and (stopped := find_stopped(record, context.now)):
        return Advice(maturity, history_seconds, ask, record.use(), findings=[stopped])
    # A resource that was measured for less time than the other does not borrow its maturity.
    shrink_cpu, shrink_memory = (maturity_after(own) == maturity != "waiting" for own in (cpu_seconds, memory_seconds))

    starts = learn_starts(record, context.tuning.startup_seconds)
    steady = Steady(record, starts, young_workload=maturity == "waiting")
    memory, throttling = MemoryEvidence(steady, starts), find_throttling(steady)
    numbers = size_cpu(steady, starts, throttling, ask, context, may_shrink=shrink_cpu)
    numbers |= size_memory(memory, ask, context, may_shrink=shrink_memory)
    numbers = clear_of(numbers, context.tried)

    findings = [
        *memory_findings(memory, numbers, ask, context),
        throttling.finding() if throttling else None,
        above_ceiling(numbers),
        find_uneven_replicas(record),
        find_idleness(record) if maturity_after(cpu_seconds) == "ready" else None,
        None if maturity == "ready" else too_little_history(history_seconds),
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
        unseen_start_bytes=int(memory.lifetime_peak_bytes),
        findings=[finding for finding in findings if finding],
        reasons={name: number.reason for name, number in numbers.items()},
    )
