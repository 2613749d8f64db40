"""A job as Nomad would store it: checked, with its defaults and with what Nomad adds to it."""

from collections import Counter

import msgspec

from capacity.errors import UserError
from capacity.nomad.client import Json
from capacity.packing.scheduler.implied import add_implied
from capacity.packing.scheduler.job_schema import Job


def admitted(job: object) -> Json:
    """It keeps only the fields that bear on placement."""
    if isinstance(job, dict) and "Job" in job:
        job = job["Job"]
    if not isinstance(job, dict) or not job.get("TaskGroups"):
        raise UserError("This is not a Nomad job with TaskGroups. `nomad job run -output FILE` prints a job's JSON.")
    try:
        return _completed(msgspec.to_builtins(msgspec.convert(_without_nulls(job), Job)))
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        raise UserError(f"This is not a valid Nomad job: {error}.") from None


def _completed(job: Json) -> Json:
    _check_names("groups", job["TaskGroups"])
    for group in job["TaskGroups"]:
        _check_names(f"tasks of group {group['Name']}", group["Tasks"])
        if not job["SubmitTime"]:  # else Nomad has seen to it
            add_implied(group)
    return job


def _without_nulls(value: object) -> object:
    if isinstance(value, dict):
        return {key: _without_nulls(each) for key, each in value.items() if each is not None}
    return [_without_nulls(each) for each in value if each is not None] if isinstance(value, list) else value


def _check_names(what: str, blocks: list[Json]) -> None:
    for name, count in Counter(block["Name"] for block in blocks).items():
        if count > 1:
            raise ValueError(f"{count} {what} are named {name}")
