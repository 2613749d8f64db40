"""A file into the database, and out again."""

from hashlib import sha256

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.utils import timezone

from capacity.accounts import audit
from capacity.accounts.models import User
from capacity.errors import UserError
from capacity.project.celery import run_soon
from capacity.units import MIB, format_bytes
from capacity.uploads import leases
from capacity.uploads.models import Piece, State, Upload
from capacity.usage.mapping import parse_mapping

MAX_BYTES = 256 * MIB
MAX_COLUMNS_LENGTH = 4000
# Each is a transaction of its own, since SQLite has one writer and agents are reporting meanwhile.
PIECE_BYTES = 4 * MIB


def store(
    uploader: User, file: "UploadedFile[bytes]", ending_now: bool, columns: str, mhz_per_core: float | None
) -> Upload:
    if (size := file.size or 0) > MAX_BYTES:
        raise UserError(
            f"{file.name} is larger than {format_bytes(MAX_BYTES)}. Save it as Parquet, or use trimtab import."
        )
    parse_mapping(columns.splitlines(), mhz_per_core)  # a slip that shows without the file is refused at once
    options = {"size_bytes": size, "ending_now": ending_now, "columns": columns, "mhz_per_core": mhz_per_core}
    upload = Upload.objects.create(name=file.name or "", uploader=uploader, leased_until=leases.lease_end(), **options)
    content = sha256()
    while data := file.read(PIECE_BYTES):
        Piece.objects.create(upload=upload, data=data)
        content.update(data)
        leases.renew(upload)
    with transaction.atomic():
        leases.release(upload)
        audit.record(uploader, "import.uploaded", upload, sha256=content.hexdigest(), **options)
        run_soon("capacity.uploads.tasks.import_next")
    upload.refresh_from_db()
    return upload


def stored_bytes(upload: Upload) -> bytes:
    data = b"".join(upload.pieces.values_list("data", flat=True).iterator(chunk_size=1))
    if len(data) != upload.size_bytes:  # half a CSV file could pass for a whole one
        raise UserError(f"{upload} was not stored in full. Upload it again.")
    return data


def discard_unfinished() -> None:
    """What a web server was storing when it was killed."""
    Upload.objects.filter(state=State.RECEIVING, leased_until__lt=timezone.now()).delete()
