"""The folder that holds a site's database, secret and broker socket."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from capacity.errors import UserError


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


def broker_socket(folder: Path) -> Path:
    return folder / "broker.sock"
