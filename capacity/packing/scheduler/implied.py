"""The proxy tasks and constraints that Nomad adds to a job when it is submitted."""

from collections.abc import Iterator

import msgspec

from capacity.nomad.client import Json
from capacity.packing.scheduler.blocks import Constraint
from capacity.packing.scheduler.job_schema import Task

_PROXY_RESOURCES = {"CPU": 250, "MemoryMB": 128}
_CNI_PLUGINS = ("bridge", "firewall", "host-local", "loopback", "portmap")


def add_implied(group: Json) -> None:
    names = {task["Name"] for task in group["Tasks"]}
    group["Tasks"] += [task for task in _proxies(group) if task["Name"] not in names]
    own = {each["LTarget"] for each in group["Constraints"]}  # one on the same attribute takes its place
    for left, operator, right in dict.fromkeys(_constraints(group)):
        if left not in own:
            group["Constraints"].append({"LTarget": left, "Operand": operator, "RTarget": right})


def _proxies(group: Json) -> Iterator[Json]:
    for service in group["Services"]:
        connect = service["Connect"]
        if connect and (connect["SidecarService"] is not None or connect["Gateway"] is not None):
            is_sidecar, custom = connect["Gateway"] is None, connect["SidecarTask"]
            task = {
                "Constraints": [{"LTarget": "${attr.consul.grpc}", "Operand": ">", "RTarget": "0"}],
                "Name": f"connect-{'proxy' if is_sidecar else 'gateway'}-{service['Name']}",
                "Driver": custom["Driver"] or "docker",
                "Lifecycle": {"Hook": "prestart", "Sidecar": True} if is_sidecar else None,
                "Resources": _PROXY_RESOURCES | {key: value for key, value in custom["Resources"].items() if value},
            }
            yield msgspec.to_builtins(msgspec.convert(task, Task))


def _constraints(group: Json) -> Iterator[Constraint]:
    for service in (each for level in (group, *group["Tasks"]) for each in level["Services"]):
        if service["Provider"] == "nomad":
            yield Constraint("${attr.nomad.service_discovery}", "=", "true")
        else:
            yield _version_of("consul", service["Cluster"], "1.8.0")
    yield from (_version_of("vault", task["Vault"]["Cluster"], "0.6.1") for task in group["Tasks"] if task["Vault"])
    if signals := sorted({task["KillSignal"] for task in group["Tasks"]} - {""}):
        yield Constraint("${attr.os.signals}", "set_contains", ",".join(signals))
    if any(network["Mode"] == "bridge" for network in group["Networks"]):
        yield from (Constraint(f"${{attr.plugins.cni.version.{name}}}", "semver", ">= 0.4.0") for name in _CNI_PLUGINS)


def _version_of(product: str, cluster: str, least: str) -> Constraint:
    name = product if cluster in ("", "default") else f"{product}.{cluster}"
    return Constraint(f"${{attr.{name}.version}}", "semver", f">= {least}")
