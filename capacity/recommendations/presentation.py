"""A workload's advice as pages show it."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from capacity.fleet.amounts import Amounts
from capacity.fleet.models import Workload
from capacity.recommendations.models import Recommendation, Verdict


class FindingStyle(NamedTuple):
    label: str
    tone: str


# The gravest first.
FINDINGS = {
    "oom_killed": FindingStyle("OOM killed", "danger"),
    "too_big_for_node": FindingStyle("Too big for a node", "danger"),
    "near_limit": FindingStyle("Near its limit", "warning"),
    "leak": FindingStyle("Memory leak", "warning"),
    "memory_pressure": FindingStyle("Memory pressure", "warning"),
    "throttled": FindingStyle("Throttled", "warning"),
    "above_ceiling": FindingStyle("Needs more than its ceiling", "warning"),
    "follows_limit": FindingStyle("Use follows its limit", "info"),
    "page_cache": FindingStyle("Page cache", "info"),
    "stopped": FindingStyle("Stopped", "info"),
    "idle": FindingStyle("Idle", "info"),
    "scraped": FindingStyle("Short peaks missing", "info"),
    "uneven_replicas": FindingStyle("Uneven replicas", "info"),
    "startup_unseen": FindingStyle("No start seen", "info"),
    "too_little_history": FindingStyle("Short history", "info"),
}
RISKS = [code for code, style in FINDINGS.items() if style.tone != "info"]
CPU_CAP = "CPU cap"


class ShownFinding(NamedTuple):
    code: str
    label: str
    tone: str
    message: str

    @property
    def title(self) -> str:
        """Empty where the message opens with the same words."""
        opening = re.findall(r"\w+", self.message)[:5]
        return "" if set(self.label.split()) <= set(opening) else self.label


class Line(NamedTuple):
    name: str
    amounts: Amounts
    reason: str


@dataclass
class Sizing:
    """Of one of `workloads_with_advice()`."""

    workload: Workload

    @cached_property
    def advice(self) -> Recommendation | None:
        return getattr(self.workload, "recommendation", None)

    @property
    def verdict(self) -> Verdict:
        return Verdict(vars(self.workload)["verdict"])

    @property
    def verdict_label(self) -> str:
        """Says what is short, since the other numbers of such a workload may all be savings."""
        short = [line for line in self.lines if (line.amounts.difference or 0) > 0]
        if self.verdict != Verdict.UNDER or not short:
            return self.verdict.label
        if [line.name for line in short] == [CPU_CAP]:
            return "Needs a higher CPU cap"
        resources = dict.fromkeys("CPU" if line.amounts.resource == "cpu" else "memory" for line in short)
        return f"Needs more {' and '.join(resources)}"

    @cached_property
    def memory(self) -> Amounts:
        return self._memory(self.workload.memory_ask_bytes, vars(self.workload)["memory_advised_bytes"])

    @cached_property
    def cpu(self) -> Amounts:
        return self._cpu(vars(self.workload)["cpu_asked_cores"], vars(self.workload)["cpu_advised_cores"])

    @cached_property
    def findings(self) -> list[ShownFinding]:
        found = self.advice.findings if self.advice else {}
        codes = [code for code in FINDINGS | found if code in found]
        return [ShownFinding(code, *style_of(code), found[code]) for code in codes]

    @property
    def risks(self) -> list[ShownFinding]:
        return [finding for finding in self.findings if finding.code in RISKS]

    @property
    def evidence(self) -> list[ShownFinding]:
        """Without the short history, which the workload page explains with dates."""
        return [finding for finding in self.findings if finding.code != "too_little_history"]

    @property
    def lines(self) -> list[Line]:
        """A reservation and a limit are told apart only where they differ."""
        workload, advice = self.workload, self.advice or Recommendation()
        reasons = advice.reasons
        limit = self._memory(workload.memory_limit_bytes, advice.hard_limit_bytes)
        cap = self._cpu(workload.cpu_limit_cores, advice.cpu_limit_cores)
        lines = [Line("Memory limit", limit, reasons.get("memory_max_bytes") or reasons.get("memory_bytes", ""))]
        if limit != (reservation := self._memory(workload.memory_ask_bytes, advice.memory_bytes)):
            reason = reasons.get("memory_bytes", "") if advice.memory_max_bytes else ""
            lines.append(Line("Memory reservation", reservation, reason))
        lines.append(
            Line("CPU reservation", self._cpu(workload.cpu_ask_cores, advice.cpu_cores), reasons.get("cpu_cores", ""))
        )
        if cap.asked or cap.advised:
            lines.append(Line(CPU_CAP, cap, reasons.get("cpu_limit_cores", "")))
        return lines

    def _memory(self, asked: int | None, advised: int | None) -> Amounts:
        used, count = self.workload.memory_used_bytes, self.workload.instance_count
        return Amounts("memory", asked, used, advised, instance_count=count)

    def _cpu(self, asked: float | None, advised: float | None) -> Amounts:
        return Amounts("cpu", asked, self.workload.cpu_used_cores, advised, instance_count=self.workload.instance_count)


def style_of(code: str) -> FindingStyle:
    return FINDINGS.get(code) or FindingStyle(code.replace("_", " ").capitalize(), "info")
