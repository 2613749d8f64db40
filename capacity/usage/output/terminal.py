"""Recommendations as a table for people."""

from collections.abc import Callable
from typing import NamedTuple, TextIO

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from capacity.sizing.advice import Advice, Startup
from capacity.units import MIB, format_bytes, format_cores, format_duration
from capacity.usage.output.text import label, printable
from capacity.usage.recommend import Recommendation

_NUMBER_HEADINGS = ("Ask", "Advice", "Change", "Startup")
_REASON_TITLES = {
    "cpu_cores": "CPU",
    "cpu_limit_cores": "CPU limit",
    "memory_bytes": "Memory",
    "memory_max_bytes": "Memory limit",
}
_LEAST_WIDTH, _UNBOUNDED_WIDTH = 80, 10_000


class _Line(NamedTuple):
    """One resource of one workload, all in one unit."""

    resource: str
    show: Callable[[float], str]
    ask: float | None
    advised: float | None
    startup: float | None = None


def print_table(recommendations: list[Recommendation], out: TextIO, *, explain: bool = False) -> None:
    # Names are data, so nothing is read as markup. A file or a pipe has no width to wrap at.
    console = Console(file=out, markup=False, emoji=False, highlight=False)
    console.width = max(console.width, _LEAST_WIDTH) if console.is_terminal else _UNBOUNDED_WIDTH
    with console.capture() as captured:
        console.print(_table(recommendations))
        details = map(_explanation, recommendations) if explain else [_findings(recommendations)]
        for paragraph in (*details, _totals(recommendations)):
            if paragraph:
                console.print("", *paragraph, sep="\n", soft_wrap=True)
    out.writelines(line.rstrip() + "\n" for line in captured.get().splitlines())


def _table(recommendations: list[Recommendation]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column("Workload", overflow="fold")
    # A cell that wrapped would push the numbers below it into another resource's line.
    table.add_column("Per instance", no_wrap=True)
    for heading in _NUMBER_HEADINGS:
        table.add_column(heading, justify="right", no_wrap=True)
    table.add_column("Notes", overflow="fold")
    for recommendation in recommendations:
        name = Text(label(recommendation.workload, recommendation.environment), "bold")
        columns = zip(*map(_cells, _lines(recommendation.advice)), strict=True)
        table.add_row(name, *(Text("\n").join(column) for column in columns), "\n".join(_notes(recommendation)))
    return table


def _lines(advice: Advice) -> list[_Line]:
    ask, start = advice.ask, advice.startup or Startup(0, None, None)
    lines = [_Line("CPU, cores", format_cores, ask.cpu_cores, advice.cpu_cores, start.cpu_cores)]
    if ask.cpu_limit_cores or advice.cpu_limit_cores:
        lines.append(_Line("  limit", format_cores, ask.cpu_limit_cores, advice.cpu_limit_cores))
    lines.append(_Line("Memory, MiB", _mib, ask.memory_bytes, advice.memory_bytes, start.memory_bytes))
    if advice.memory_max_bytes or ask.memory_limit_bytes not in (None, ask.memory_bytes):
        lines.append(_Line("  limit", _mib, ask.memory_limit_bytes, advice.memory_max_bytes or advice.memory_bytes))
    return lines


def _cells(line: _Line) -> list[Text]:
    def amount(value: float | None, otherwise: str) -> str:
        return otherwise if value is None else line.show(value)

    change = Text()
    if line.ask and line.advised is not None:
        change = Text(_change(line.ask, line.advised, line.show), "yellow" if line.advised > line.ask else "green")
    advised = Text(amount(line.advised, "keep" if line.ask else "-"), "bold")
    return [Text(line.resource), Text(amount(line.ask, "-")), advised, change, Text(amount(line.startup, ""))]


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
