"""The difference between two stored sources, for people who may not read the job."""

import difflib
import re

from capacity.nomad.client import Json

_SIZE = r"(?:cpu|cores|memory|memory_max|secrets)\s*=\s*(?:-?\d+|(?:var|local)\.[\w-]+)"
_UNIT_COMMENT = r"(?:#|//)\s*[\d.]*\s*[MG](?:i?B|Hz)"
_HARMLESS = re.compile(
    rf'\s*(?:resources\s*{{|variable "[\w-]+"\s*{{)?\s*(?:{_SIZE}|type\s*=\s*number)?\s*}}?\s*(?:{_UNIT_COMMENT})?\s*'
)
# Any neighbour could be a PIN, but a line that was edited is known to hold a size.
_EDITED_NUMBER = re.compile(rf'[-+]\s*[\w-]+\s*=\s*"?-?\d+"?\s*(?:{_UNIT_COMMENT})?\s*')


def safe_diff(before: Json, after: Json) -> str | None:
    """None where even the edited lines hold more than sizes."""
    parts = [
        _diff(name, before[key] or "", after[key] or "")
        for key, name in (("Source", "job.nomad.hcl"), ("Variables", "job.vars"))
    ]
    flags = after["VariableFlags"] or {}
    parts += [
        f"# Deploy with -var {name}={value}\n"
        for name, value in flags.items()
        if value != before["VariableFlags"][name]
    ]
    return None if None in parts else "".join(filter(None, parts))


def _diff(name: str, before: str, after: str) -> str | None:
    for context in (1, 0):
        old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
        lines = list(difflib.unified_diff(old, new, f"a/{name}", f"b/{name}", n=context))
        shown = [line for line in lines[2:] if not line.startswith("@@")]
        if all(_HARMLESS.fullmatch(line[1:]) or _EDITED_NUMBER.fullmatch(line) for line in shown):
            return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)
    return None
