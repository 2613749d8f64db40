"""Whose each track of an upload is."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import msgspec

from capacity.cluster.claims import Claims
from capacity.cluster.models import WaitingTrack
from capacity.history.batches import HOST, Sourced
from capacity.history.codec import decode_batch, encode_batch
from capacity.history.models import Upload
from capacity.protocol import Batch, Track

Tracks = list[Sourced]


@dataclass
class SortedTracks:
    by_node: dict[int, Tracks] = field(default_factory=lambda: defaultdict(list))  # the hosts' own totals
    by_workload: dict[int, Tracks] = field(default_factory=lambda: defaultdict(list))  # Nomad's tasks
    # The rest, by environment and the name that their agent gives.
    by_name: dict[int, dict[str, Tracks]] = field(default_factory=lambda: defaultdict(lambda: defaultdict(list)))
    waiting: list[WaitingTrack] = field(default_factory=list)  # not saved


def sort_tracks(stored: Sequence[Upload | WaitingTrack], link: bool = True) -> SortedTracks:
    """`link` is as for `Claims`."""
    found = SortedTracks()
    batches = [(each, decode_batch(each.blob)) for each in stored]
    tracks = [(each, track) for each, batch in batches for track in batch.tracks]
    claims = Claims([(each.node_id, track.task.nomad) for each, track in tracks if track.task.nomad], link)
    for each, batch in batches:
        found.by_node[each.node_id].append(Sourced(each.node.name, Track(HOST, batch.host)))
    for each, track in tracks:
        claimed = track.task.nomad
        if match := claims.match(each.node_id, claimed):
            found.by_workload[match.task.workload_id].append(Sourced(each.node.name, track, match))
        elif claimed and claims.must_wait(claimed, each.received_at):
            found.waiting.append(_waiting(each, claimed.allocation, track))
        else:
            found.by_name[each.environment_id][track.task.workload].append(Sourced(each.node.name, track))
    return found


def _waiting(source: Upload | WaitingTrack, allocation: str, track: Track) -> WaitingTrack:
    return WaitingTrack(
        allocation=allocation,
        node_id=source.node_id,
        environment_id=source.environment_id,
        received_at=source.received_at,
        blob=encode_batch(msgspec.json.encode(Batch(allocation, [track]))),
    )
