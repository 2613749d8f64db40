import pytest

from capacity.uploads import leases
from capacity.uploads.importing import import_upload
from capacity.uploads.storage import store
from tests.capacity.uploads.files import usage_file


@pytest.fixture
def stored(cast):
    return lambda file=None: store(cast["admin"], file or usage_file(), False, "", None)


@pytest.fixture
def work():
    """What a worker's process does, in this one."""

    def work():
        upload = leases.claim_next()
        import_upload(upload)
        upload.refresh_from_db()
        return upload

    return work
