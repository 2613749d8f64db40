"""The agent as one file that Python runs."""

import hashlib
import io
import zipfile
from functools import cache
from pathlib import Path

FILE_NAME = "trimtab-agent.pyz"

_ROOT = Path(__file__).parents[2]
_SOURCES = [
    *(f"capacity/{name}.py" for name in ("__init__", "errors", "naming", "protocol", "units")),
    "enforcement/__init__.py",
    "enforcement/agent/**/*.py",
    *(f"enforcement/handout/{name}.py" for name in ("__init__", "install", "unit")),
]


@cache
def content() -> bytes:
    """The same bytes on every server: no times, no modes, and no compression, which differs between zlibs."""
    files = {path.relative_to(_ROOT).as_posix(): path for pattern in _SOURCES for path in _ROOT.glob(pattern)}
    files["__main__.py"] = Path(__file__).with_name("launcher.py")
    buffer = io.BytesIO()
    buffer.write(b"#!/usr/bin/env python3\n")
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, path in sorted(files.items()):
            archive.writestr(zipfile.ZipInfo(name), path.read_bytes())
    return buffer.getvalue()


def sha256() -> str:
    return hashlib.sha256(content()).hexdigest()
