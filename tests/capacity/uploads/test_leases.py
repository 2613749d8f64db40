import pytest
from django.utils import timezone

from capacity.fleet.models import Workload
from capacity.uploads import leases
from capacity.uploads.importing import import_upload
from capacity.uploads.models import Piece, State, Upload
from capacity.uploads.tasks import import_next


def expire_leases():
    Upload.objects.update(leased_until=timezone.now())


def test_one_file_is_imported_at_a_time_and_in_order(stored):
    first, second = stored(), stored()
    claimed = leases.claim_next()
    assert (claimed, leases.claim_next()) == (first, None)
    import_upload(claimed)
    assert leases.claim_next() == second


def test_an_attempt_that_lost_its_lease_changes_nothing(stored):
    stored()
    stale = leases.claim_next()
    expire_leases()
    fresh = leases.claim_next()
    with pytest.raises(leases.LeaseLostError):
        import_upload(stale)
    leases.release(stale)
    assert (leases.claim_next(), Workload.objects.count()) == (None, 0)
    import_upload(fresh)
    leases.release(fresh)
    assert Upload.objects.values_list("state", "attempts", "rows_imported").get() == ("done", 2, 96)


def test_a_file_that_keeps_killing_its_process_is_given_up(stored):
    upload = stored()
    for _ in range(leases.MAX_ATTEMPTS):
        assert leases.claim_next() == upload
        expire_leases()
    import_next()
    upload.refresh_from_db()
    assert (upload.state, Piece.objects.count()) == ("failed", 0)
    assert "cut short 3 times" in upload.error


def test_a_half_received_file_is_never_imported_and_then_discarded(stored):
    stored()
    Upload.objects.update(state=State.RECEIVING, leased_until=leases.lease_end())
    import_next()
    assert Upload.objects.get().attempts == 0
    expire_leases()
    import_next()
    assert (Upload.objects.count(), Piece.objects.count()) == (0, 0)


def test_a_file_that_lost_a_piece_is_refused(stored, work):
    stored()
    Piece.objects.update(data=b"workload,time,memory_bytes\n")
    assert "not stored in full" in work().error
