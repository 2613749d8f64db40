"""What is kept of jobs and nodes. Only named fields are, so a secret in any other never reaches the database."""

from typing import Any

from capacity.nomad.client import Json

_PLACING = ("Name", "Constraints", "Affinities", "Spreads")
_JOB = (
    *_PLACING,
    *("ID", "Namespace", "Region", "Type", "Priority", "AllAtOnce", "Datacenters", "NodePool", "Update"),
    *("Periodic", "ParameterizedJob", "Multiregion", "Stop", "Version", "JobModifyIndex", "SubmitTime"),
)
_GROUP = (*_PLACING, "Count", "Update", "Migrate", "EphemeralDisk", "RestartPolicy", "ReschedulePolicy", "Disconnect")
_NETWORK = ("Mode", "MBits", "ReservedPorts", "DynamicPorts")
_VOLUME = ("Name", "Type", "Source", "ReadOnly", "Sticky", "PerAlloc", "AccessMode", "AttachmentMode")
_TASK = (*_PLACING, "Driver", "Kind", "Leader", "Lifecycle", "Resources", "VolumeMounts", "RestartPolicy")
_NODE = (
    *("ID", "Name", "Datacenter", "NodePool", "NodeClass", "Status", "SchedulingEligibility", "Drain", "DrainStrategy"),
    *("Attributes", "Meta", "NodeResources", "ReservedResources", "HostVolumes", "HostNetworks", "NodeMaxAllocs"),
)


def job_spec(job: Json) -> Json:
    return _only(job, _JOB) | {"TaskGroups": [_group(group) for group in job.get("TaskGroups") or []]}


def node_spec(node: Json) -> Json:
    drivers = {name: _only(each, ("Detected", "Healthy")) for name, each in (node.get("Drivers") or {}).items()}
    plugins = {name: _only(each, ("Healthy", "NodeInfo")) for name, each in (node.get("CSINodePlugins") or {}).items()}
    return _only(node, _NODE) | {"Drivers": drivers, "CSINodePlugins": plugins}


def _group(group: Json) -> Json:
    return _only(group, _GROUP) | {
        "Networks": [_only(network, _NETWORK) for network in group.get("Networks") or []],
        "Volumes": {name: _only(volume, _VOLUME) for name, volume in (group.get("Volumes") or {}).items()},
        "Scaling": group.get("Scaling") and _only(group["Scaling"], ("Enabled", "Min", "Max")),
        "Tasks": [_only(task, _TASK) for task in group.get("Tasks") or []],
    }


def _only(values: Json, keys: tuple[str, ...]) -> Json:
    return {key: _storable(values.get(key)) for key in keys}


def _storable(value: Any) -> Any:
    """PostgreSQL takes no NUL, and one job with one must not stop the sync of all."""
    if isinstance(value, dict):
        return {_storable(key): _storable(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_storable(each) for each in value]
    return value.replace("\0", "\N{REPLACEMENT CHARACTER}") if isinstance(value, str) else value
