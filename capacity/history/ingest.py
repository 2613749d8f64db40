"""Taking agents' batches in: one insert, and no work that can wait."""

import time
from collections.abc import Sequence

import msgspec
import numpy as np
from django.conf import settings
from django.db.models import F

from capacity.errors import UserError
from capacity.fleet.models import Node
from capacity.fleet.validation import check_amount, check_name, check_task
from capacity.history.batches import MEASURED, sample_table
from capacity.history.codec import encode_batch
from capacity.history.models import Upload
from capacity.protocol import MAX_SECONDS_AHEAD, Batch, Refusal, Status
from capacity.sizing.samples import COLUMNS, MAX_BYTES
from capacity.units import DAY, HOUR

# A spooled batch may date from before its node was made smaller.
CAPACITY_SLACK = 2


def sort_batches(status: Status, batches: Sequence[msgspec.Raw]) -> tuple[dict[str, bytes], list[Refusal]]:
    """The valid batches' blobs by key, and why the others are refused."""
    blobs, refusals = {}, []
    for position, raw in enumerate(batches):
        try:
            batch = msgspec.json.decode(raw, type=Batch)
            _check_batch(batch, status)
        except (UserError, ValueError, OverflowError) as error:
            refusals.append(Refusal(position, str(error)))
        else:
            blobs[batch.key] = encode_batch(bytes(raw))
    return blobs, refusals


def store_batches(node: Node, blobs: dict[str, bytes], refusals: Sequence[Refusal]) -> None:
    # A repeat that comes after compaction is stored again, and merging drops its samples.
    uploads = [Upload(node=node, key=key, environment_id=node.environment_id, blob=blob) for key, blob in blobs.items()]
    Upload.objects.bulk_create(uploads, ignore_conflicts=True)
    if refusals:
        Node.objects.filter(pk=node.pk).update(
            refused_batches=F("refused_batches") + len(refusals), last_refusal=refusals[-1].reason
        )


def _check_batch(batch: Batch, status: Status) -> None:
    check_name("a batch's key", batch.key)
    for track in batch.tracks:
        check_task(track.task)
        check_amount("lifetime_peak_bytes", track.lifetime_peak_bytes, MAX_BYTES)
    owners = [track.task.workload for track in batch.tracks for _ in track.samples] + ["the host"] * len(batch.host)
    table = sample_table([sample for track in batch.tracks for sample in track.samples] + batch.host)
    now = int(time.time())
    capacity = {"cpu_cores": status.cpu_cores, "memory_peak_bytes": status.memory_bytes}
    bounds = {
        "time": (now - settings.HISTORY_DAYS * DAY, now + MAX_SECONDS_AHEAD),
        "seconds": (1, HOUR),
        **{
            name: (0, CAPACITY_SLACK * capacity[name] if name in capacity else COLUMNS[name].ceiling)
            for name in MEASURED
        },
    }
    lowest, highest = np.array(list(bounds.values())).T
    for row, column in np.argwhere((table < lowest) | (table > highest))[:1]:
        name = list(bounds)[column]
        hint = " Is the node's clock right?" if name == "time" else ""
        raise UserError(
            f"{name} of {owners[row]} is {table[row, column]:.15g}, "
            f"outside {lowest[column]:.15g} to {highest[column]:.15g}.{hint}"
        )
