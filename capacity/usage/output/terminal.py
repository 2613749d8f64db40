"""Recommendations as a table for people."""

from collections.abc import Callable
from typing import NamedTuple, TextIO

from rich.console import Console

from capacity.sizing.advice import Advice, Startup
from capacity.units import MIB, format_bytes, format_cores, format_duration
from capacity.usage.output.grid import Column, Row, Span, grid
from capacity.usage.output.text import label, printable
from capacity.usage.recommend import Recommendation

# A number that was folded would push those below it into another resource's line.
_COLUMNS = (
    Column("Workload", folds=True),
    Column("Per instance"),
    *(Column(heading, is_number=True) for heading in ("Ask", "Advice", "Change", "Startup")),
    Column("Notes", folds=True),
)
_REASON_TITLES = {
    "cpu_cores": "CPU",
    "cpu_limit_cores": "CPU limit",
    "memory_bytes": "Memory",
    "memory_max_bytes": "Memory limit",
}
_LEAST_WIDTH = 80


class _Line(NamedTuple):
    """One resource of one workload, all in one unit."""

    resource: str
    show: Callable[[float], str]
    ask: float | None
    advised: float | None
    startup: float | None = None


def print_table(recommendations: list[Recommendation], out: TextIO, *, explain: bool = False) -> None:
    console = Console(file=out)
    width = max(console.width, _LEAST_WIDTH) if console.is_terminal else None  # a file or a pipe has none to fold at
    colour = console.color_system is not None and not console.no_color
    lines = list(grid(_COLUMNS, [_row(each) for each in recommendations], width, colour=colour))
    details = map(_explanation, recommendations) if explain else [_findings(recommendations)]
    for paragraph in filter(None, (*details, _totals(recommendations))):
        lines += ["", *paragraph]
    out.writelines(f"{line}\n" for line in lines)


def _row(recommendation: Recommendation) -> Row:
    name = Span(label(recommendation.workload, recommendation.environment), "bold")
    numbers = zip(*map(_cells, _lines(recommendation.advice)), strict=True)
    return [[name], *numbers, [Span(note) for note in _notes(recommendation)]]


def _lines(advice: Advice) -> list[_Line]:
    ask, start = advice.ask, advice.startup or Startup(0, None, None)
    lines = [_Line("CPU, cores", format_cores, ask.cpu_cores, advice.cpu_cores, start.cpu_cores)]
    if ask.cpu_limit_cores or advice.cpu_limit_cores:
        lines.append(_Line("  limit", format_cores, ask.cpu_limit_cores, advice.cpu_limit_cores))
    lines.append(_Line("Memory, MiB", _mib, ask.memory_bytes, advice.memory_bytes, start.memory_bytes))
    if advice.memory_max_bytes or ask.memory_limit_bytes not in (None, ask.memory_bytes):
        lines.append(_Line("  limit", _mib, ask.memory_limit_bytes, advice.memory_max_bytes or advice.memory_bytes))
    return lines


def _cells(line: _Line) -> list[Span]:
    def amount(value: float | None, otherwise: str) -> str:
        return otherwise if value is None else line.show(value)

    change = Span()
    if line.ask and line.advised is not None:
        change = Span(_change(line.ask, line.advised, line.show), "yellow" if line.advised > line.ask else "green")
    advised = Span(amount(line.advised, "keep" if line.ask else "-"), "bold")
    return [Span(line.resource), Span(amount(line.ask, "-")), advised, change, Span(amount(line.startup, ""))]


def _change(ask: float, advised: float, show: Callable[[float], str]) -> str:
    if show(ask) == show(advised):
        return "none"
    return f"{'+' if advised > ask else '-'}{show(abs(advised - ask))} ({advised / ask - 1:+.0%})"


def _notes(recommendation: Recommendation) -> list[str]:
    advice = recommendation.advice
    notes = [_in_words(finding.code) for finding in advice.findings]
    if advice.maturity == "provisional":
        notes.append("provisional")
    if advice.startup:
        notes.append(f"starts in {format_duration(advice.startup.seconds)}")
    if recommendation.instances != 1:
        notes.append(f"{recommendation.instances} instances" if recommendation.instances else "not running")
    return notes


def _findings(recommendations: list[Recommendation]) -> list[str]:
    return [
        f"{label(each.workload, each.environment)}: {printable(finding.message)}"
        for each in recommendations
        for finding in each.advice.findings
    ]


def _explanation(recommendation: Recommendation) -> list[str]:
    advice, replay = recommendation.advice, recommendation.replay
    parts = [(_REASON_TITLES.get(name, _in_words(name).capitalize()), text) for name, text in advice.reasons.items()]
    parts += [(_in_words(finding.code).capitalize(), finding.message) for finding in advice.findings]
    parts.append(("Replay", replay.summary if replay else "None yet. It needs advice from a week ago, and use since."))
    title = label(recommendation.workload, recommendation.environment)
    return [title, *(f"  {name}: {printable(text)}" for name, text in parts)]


def _in_words(code: str) -> str:
    return code.replace("_", " ")


def _totals(recommendations: list[Recommendation]) -> list[str]:
    """Of reservations. A workload with no advice keeps its ask, and one with no ask has nothing to compare."""
    running = [each for each in recommendations if each.instances]
    lines = [f"In total, for the instances running when the file ends ({sum(each.instances for each in running):,}):"]
    resources = (
        ("CPU", "cpu_cores", lambda cores: f"{format_cores(cores)} cores"),
        ("Memory", "memory_bytes", format_bytes),
    )
    for resource, field, show in resources:
        asked = advised = unasked = 0.0
        for each in running:
            ask, advice = getattr(each.advice.ask, field), getattr(each.advice, field)
            if ask is None:
                unasked += each.instances * (advice or 0)
            else:
                asked += each.instances * ask
                advised += each.instances * (ask if advice is None else advice)
        parts = (
            [f"{show(asked)} asked, {show(advised)} advised, change {_change(asked, advised, show)}"] if asked else []
        )
        parts += [f"{show(unasked)} advised where there is no ask"] if unasked else []
        lines.append(f"  {resource}: {'; '.join(parts) or 'no ask and no advice'}")
    if any(each.advice.maturity == "provisional" for each in running):
        lines.append("Provisional advice is counted. Wait for more history before you shrink those workloads.")
    return lines


def _mib(amount: float) -> str:
    return f"{amount / MIB:,.0f}"
