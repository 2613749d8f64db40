"""Advice as a Nomad `resources` block. Standard library only."""

import math

from capacity.sizing.advice import Advice
from capacity.units import MIB, rounded_up
from capacity.usage.output.text import printable

# Nomad refuses a job that asks for less.
_LEAST_MHZ, _LEAST_MIB = 1, 10
_KEPT = "  # no advice: the present ask"


def resources_block(title: str, advice: Advice, mhz_per_core: float | None, whole_cores: bool = False) -> str:
    """Amounts are rounded up. Where there is no advice the ask stays, and `cpu` needs the nodes' clock speed."""
    comments = [title]
    if advice.maturity == "provisional":
        comments.append("Provisional: wait for more history before you shrink anything.")
    comments += [finding.message for finding in advice.findings]
    settings = [*(_cores(advice) if whole_cores else _cpu(advice, mhz_per_core)), *_memory(advice)]
    lines = [*(f"# {printable(comment)}" for comment in comments), "resources {", *(f"  {s}" for s in settings), "}"]
    return "\n".join(lines) + "\n"


def _cpu(advice: Advice, mhz_per_core: float | None) -> list[str]:
    ask = advice.ask
    cores, note = (ask.cpu_cores, _KEPT) if advice.cpu_cores is None else (advice.cpu_cores, "")
    if cores is None:
        return ["# cpu: no advice. Keep the job's own value."]
    if ask.cpu_limit_cores is not None and ask.cpu_limit_cores == ask.cpu_cores and advice.cpu_limit_cores:
        cores, note = max(cores, advice.cpu_limit_cores), "  # also the cap, under cpu_hard_limit"
    if mhz_per_core is None:
        return [f"# cpu: set it to {cores:g} times the MHz of one core. Left out, it falls to Nomad's default."]
    # Without the inner rounding, float noise turns 0.07 cores at 3,000 MHz into 211.
    return [f"cpu = {max(_LEAST_MHZ, rounded_up(cores * mhz_per_core))}{note}"]


def _cores(advice: Advice) -> list[str]:
    """A task can run on no other cores, so they must cover its peaks."""
    if advice.cpu_cores is None:
        return [f"cores = {advice.ask.cpu_cores:g}{_KEPT}"]
    needed = max(advice.cpu_cores, advice.cpu_limit_cores or advice.ask.cpu_cores or 0)
    return [f"cores = {rounded_up(needed)}"]


def _memory(advice: Advice) -> list[str]:
    memory, limit, note = advice.memory_bytes, advice.memory_max_bytes, ""
    if memory is None:
        memory, note = advice.ask.memory_bytes or advice.ask.memory_limit_bytes, _KEPT
        limit = limit or advice.ask.memory_limit_bytes
    if memory is None:
        return ["# memory: no advice. Keep the job's own value."]
    lines = [f"memory = {_mib(memory)}{note}"]
    if limit is not None and _mib(limit) > _mib(memory):
        lines.append(f"memory_max = {_mib(limit)}")
    return lines


def _mib(amount: int) -> int:
    return max(_LEAST_MIB, math.ceil(amount / MIB))
