"""The folder that holds a site's database, secret and broker socket."""

import fcntl
import hashlib
import os
import secrets
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from capacity.errors import UserError

MAX_SOCKET_PATH_BYTES = 103  # on macOS; Linux allows 107


def data_dir() -> Path:
    """Made on first use, private to its owner."""
    share = Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share")
    folder = Path(os.environ.get("TRIMTAB_DATA_DIR") or share / "trimtab").expanduser().absolute()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise UserError(f"cannot write to the data folder {folder}: {error.strerror}. Set TRIMTAB_DATA_DIR.") from None
    return folder


def secret_key(folder: Path) -> str:
    path = folder / "secret-key"
    if not path.exists():
        # Linked into place, so that processes that start together agree on one complete key.
        with tempfile.NamedTemporaryFile("w", dir=folder) as draft:
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            os.fsync(draft.fileno())
            with suppress(FileExistsError):
                os.link(draft.name, path)
    return path.read_text()


@contextmanager
def held(folder: Path) -> Iterator[None]:
    """The kernel lets go of the lock when its holder dies, so there is never a stale one."""
    path = folder / "up.lock"
    with path.open("a+") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(
                f"Trimtab is already running on {folder} (process {path.read_text()}). "
                "Stop it, or set another TRIMTAB_DATA_DIR."
            ) from None
        lock.truncate(0)
        lock.write(str(os.getpid()))
        lock.flush()
        yield


def working_dir(folder: Path) -> Path:
    """Granian and Celery import from their working directory before all else, so they get an empty one."""
    return _private(folder / "run")


def broker_socket(folder: Path) -> Path:
    """In the data folder, unless that makes the path too long for a socket."""
    path = folder.resolve() / "broker.sock"
    if len(bytes(path)) <= MAX_SOCKET_PATH_BYTES:
        return path
    # Not TMPDIR, which may be as long, and may differ between the processes of one site.
    return _private(Path("/tmp", f"trimtab-{os.geteuid()}-{hashlib.sha256(bytes(path)).hexdigest()[:16]}")) / path.name


def _private(folder: Path) -> Path:
    with suppress(FileExistsError):
        folder.mkdir(mode=0o700)
    found = folder.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.geteuid() or found.st_mode & 0o022:
        raise UserError(f"{folder} must be a folder that only this user can write to. Remove it.")
    return folder
