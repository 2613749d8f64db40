"""SQLite settings that are safe with several writing processes."""

import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any


def has_wal_reset_bug(version: tuple[int, ...]) -> bool:
    """These versions can lose commits when one process checkpoints while another writes."""
    fixed_in = {(3, 44): 6, (3, 50): 7}
    return version < (3, 51, 3) and version[2] < fixed_in.get((version[0], version[1]), sys.maxsize)


def sqlite_database(path: Path) -> dict[str, Any]:
    if find_spec("pysqlite3"):
        sys.modules["sqlite3"] = import_module("pysqlite3")
    journal = "TRUNCATE" if has_wal_reset_bug(import_module("sqlite3").sqlite_version_info) else "WAL"
    # SQLite gives its journals the mode of this file.
    if not path.exists():
        path.touch(mode=0o600)
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": str(path),
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
            # FULL, because agents discard what the server has acknowledged.
            "init_command": f"PRAGMA journal_mode={journal}; PRAGMA synchronous=FULL",
        },
    }
