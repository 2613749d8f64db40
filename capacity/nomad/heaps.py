"""The heap that a task's spec gives its runtime."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from capacity.nomad.client import Json
from capacity.units import GIB, KIB, MIB, TIB

_UNITS = {"k": KIB, "m": MIB, "g": GIB, "t": TIB}
# Each with the unit of a bare number.
_SIZES = [
    (re.compile(r"(?:-Xmx|-XX:MaxHeapSize=)(\d{1,15})([kmgtKMGT]?)\b"), 1),
    (re.compile(r"--max[-_]old[-_]space[-_]size[= ](\d{1,9})()\b"), MIB),
    (re.compile(r"\bGOMEMLIMIT=\"?(\d{1,15})(?:([KMGT])iB|B)?\b"), 1),
]
_NOMAD_LIMIT = re.compile(r"NOMAD_MEMORY_(MAX_)?LIMIT")
_SHARE_OF_LIMIT = re.compile(r"-XX:MaxRAM(Percentage|Fraction)=")
_MOST_BYTES = 64 * TIB


class Heap(NamedTuple):
    size_bytes: int | None
    follows_memory: bool


def heap_of(job: Json, group: Json, task: Json) -> Heap:
    """Of several sizes the largest counts, since the spec does not say which of them the process reads."""
    meta = (job.get("Meta") or {}) | (group.get("Meta") or {}) | (task.get("Meta") or {})
    env = task.get("Env") or {}
    variables = {f"NOMAD_META_{name}": value for key, value in meta.items() for name in (key, key.upper())} | env
    config = task.get("Config") or {}
    parts = [
        " ".join(_strings([config.get(key) for key in ("entrypoint", "command", "jvm_options", "args")])),
        *(f"{name}={value}" for name, value in env.items()),
        *(template.get("EmbeddedTmpl") or "" for template in task.get("Templates") or []),
    ]
    text = re.sub(r"\$\{(\w+)\}", lambda match: variables.get(match[1], match[0]), "\n".join(parts))
    sizes = [
        int(number) * _UNITS.get(unit.lower(), bare)
        for pattern, bare in _SIZES
        for number, unit in pattern.findall(text)
    ]
    size = max((each for each in sizes if MIB <= each <= _MOST_BYTES), default=None)
    return Heap(size, bool(_NOMAD_LIMIT.search(text) or (size is None and _SHARE_OF_LIMIT.search(text))))


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, list):
        for each in value:
            yield from _strings(each)
    elif value is not None:
        yield str(value)
