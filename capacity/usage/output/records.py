"""Recommendations for programs and spreadsheets, in cores and bytes."""

import json
from dataclasses import asdict
from typing import Any, TextIO

from capacity.sheets import write_csv
from capacity.usage.recommend import Recommendation


def print_json(recommendations: list[Recommendation], out: TextIO, *, explain: bool = False) -> None:
    out.write(json.dumps([_record(each, explain) for each in recommendations], indent=2, allow_nan=False) + "\n")


def print_csv(recommendations: list[Recommendation], out: TextIO) -> None:
    rows = [_row(each) for each in recommendations]
    write_csv(out, rows[0], (row.values() for row in rows))


def _record(recommendation: Recommendation, explain: bool) -> dict[str, Any]:
    workload, environment, instances, advice, replay = recommendation
    return {
        "workload": workload,
        "environment": environment,
        "instances": instances,
        **asdict(advice),
        "findings": [finding.code for finding in advice.findings],
        "finding_messages": {finding.code: finding.message for finding in advice.findings},
        **({"replay": replay and asdict(replay)} if explain else {}),
    }


def _row(recommendation: Recommendation) -> dict[str, object]:
    workload, environment, instances, advice, _ = recommendation
    startup = advice.startup
    return {
        "workload": workload,
        "environment": environment,
        "instances": instances,
        "maturity": advice.maturity,
        "cpu_ask_cores": advice.ask.cpu_cores,
        "cpu_cores": advice.cpu_cores,
        "cpu_ask_limit_cores": advice.ask.cpu_limit_cores,
        "cpu_limit_cores": advice.cpu_limit_cores,
        "memory_ask_bytes": advice.ask.memory_bytes,
        "memory_bytes": advice.memory_bytes,
        "memory_ask_limit_bytes": advice.ask.memory_limit_bytes,
        "memory_max_bytes": advice.memory_max_bytes,
        "startup_seconds": startup and startup.seconds,
        "startup_cpu_cores": startup and startup.cpu_cores,
        "startup_memory_bytes": startup and startup.memory_bytes,
        "findings": " ".join(finding.code for finding in advice.findings),
    }
