"""The agent's private folder, and files in it that a crash cannot leave half written."""

import fcntl
import json
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from capacity.errors import UserError

log = logging.getLogger(__name__)


def default_folder() -> Path:
    is_root = os.geteuid() == 0
    if data_folder := os.environ.get("TRIMTAB_DATA_DIR"):
        folder = Path(data_folder).expanduser().absolute() / "agent"
        # Under `sudo -E` the folder is a user's, who could neither remove root's files nor be kept from swapping them.
        if not is_root or next(each for each in folder.parents if each.exists()).stat().st_uid == 0:
            return folder
    if is_root:
        return Path("/var/lib/trimtab-agent")
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "trimtab-agent"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = os.open(folder / "lock", os.O_RDWR | os.O_CREAT, 0o600)
    except OSError as error:
        raise UserError(f"Cannot keep state in {folder}: {error.strerror}. Choose another --state-dir.") from error
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(f"Another agent is using {folder}. Stop it, or choose another --state-dir.") from None
        yield
    finally:
        os.close(lock)


def write_durably(path: Path, content: bytes) -> None:
    draft = path.with_suffix(".draft")
    try:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def remember(path: Path, value: object) -> bool:
    """For what the agent can run without, since a full disk must not stop it. Returns whether it was saved."""
    try:
        write_durably(path, json.dumps(value).encode())
    except OSError as error:
        log.warning("Cannot save %s: %s", path, error.strerror)
        return False
    return True


def recall(path: Path) -> Any:
    """What `remember` saved, or None."""
    try:
        return json.loads(path.read_bytes())
    except FileNotFoundError:
        return None
    except (OSError, ValueError) as error:
        log.warning("Ignoring %s, which cannot be read: %s", path, error)
        return None
