"""Random fleets in Nomad's JSON, for the simulator and for a real Nomad alike."""

import random

from tests.labs.nomad.fake_nodes import fake_node
from tests.support.nomad import job, task

DATACENTERS = ("east-1", "east-2", "west-1")
SHAPES = ((8, 2500, 16384), (16, 2200, 65536), (32, 3000, 65536), (8, 2000, 32768))


def constraint(left, operator="=", right="", **fields):
    return {"LTarget": left, "Operand": operator, "RTarget": right} | fields


def spread(attribute, weight=50, **percent_by_value):
    targets = [{"Value": value, "Percent": percent} for value, percent in percent_by_value.items()]
    return {"Attribute": attribute, "Weight": weight, "SpreadTarget": targets}


def hooked(name, hook, sidecar=False, **resources):
    return task(name, Lifecycle={"Hook": hook, "Sidecar": sidecar}, **resources)


CONSTRAINTS = (
    constraint("${node.class}", "=", "shape-1"),
    constraint("${meta.disk}", "!=", "hdd"),
    constraint("${meta.disk}", "is_set"),
    constraint("${meta.rack}", "regexp", "^r[0-5]$"),
    constraint("${attr.cpu.numcores}", ">", "9"),
    constraint("${attr.kernel.version}", "version", ">= 5.10, < 7"),
    constraint("${attr.kernel.version}", "semver", ">= 6.1.0-beta"),
    constraint("${meta.features}", "set_contains", "a,b"),
    constraint("${meta.features}", "set_contains_any", "c,d"),
)
DISTINCT = (constraint("", "distinct_hosts"), constraint("${meta.rack}", "distinct_property", "4"))
SPREADS = (
    [spread("${node.datacenter}")],
    [spread("${meta.rack}"), spread("${meta.disk}", 20, ssd=70)],
    [spread("${node.datacenter}", 80, **{"east-1": 50, "west-1": 30})],
    [spread("${node.datacenter}", 100, **{"east-1": 60, "east-2": 40})],
)
AFFINITIES = (
    [constraint("${meta.disk}", "=", "ssd", Weight=60)],
    [constraint("${node.class}", "=", "shape-0", Weight=-40), constraint("${meta.rack}", "<", "r4", Weight=25)],
)


def mixed_node(dice, name, pool):
    shape = dice.randrange(len(SHAPES))
    cores, mhz, mib = SHAPES[shape]
    meta = {"rack": f"r{dice.randrange(10)}", "features": ",".join(dice.sample("abcd", 3))}
    meta |= dice.choice(({}, {"disk": "ssd"}, {"disk": "ssd"}, {"disk": "hdd"}))
    compute = dice.choice((None, None, None, 2 * cores * mhz))
    node = fake_node(name, dice.choice(DATACENTERS), cores, mhz, mib, compute, NodePool=pool, Meta=meta)
    node["NodeClass"] = f"shape-{shape}"
    node["Attributes"]["kernel.version"] = dice.choice(("5.4.0", "5.15.0", "6.1.0-rc1", "6.8.0"))
    node["NodeResources"]["NodeNetworks"] = [
        {"Mode": "host", "Addresses": [{"Alias": "default", "Address": "127.0.0.1"}]}
    ]
    node["ReservedResources"] = {
        "Cpu": {"CpuShares": dice.choice((0, 500))},
        "Memory": {"MemoryMB": dice.choice((0, 1024))},
    }
    if dice.random() < 0.4:
        node["HostVolumes"] = {"data": {"Name": "data", "Path": "/data", "ReadOnly": dice.random() < 0.3}}
    if dice.random() < 0.2:
        node["Drivers"]["docker"]["Healthy"], node["Attributes"]["driver.docker"] = False, "0"
    return node


def _group(dice, name, mean_count, scale, ruled_share):
    def sometimes(share=0.25):
        return dice.random() < share * ruled_share

    def ask():
        return {
            "cpu": max(1, int(dice.choice((100, 250, 500, 1000, 2000)) * scale)),
            "memory": max(10, int(dice.choice((128, 512, 1024, 2048, 4096)) * scale)),
        }

    tasks = [task(**ask(), cores=int(sometimes(0.05)), Driver="docker" if sometimes() else "exec")]
    hooks = (("init", "prestart"), ("proxy", "prestart", True), ("after", "poststart"), ("end", "poststop"))
    tasks += [hooked(*hook, **ask()) for hook in hooks if dice.random() < 0.12]
    group = job("", *tasks, count=dice.randint(1, 2 * mean_count - 1))["TaskGroups"][0] | {"Name": name}
    group["Constraints"] = [dice.choice(each) for each in (CONSTRAINTS, DISTINCT) if sometimes()]
    group |= {key: dice.choice(each) for key, each in (("Spreads", SPREADS), ("Affinities", AFFINITIES)) if sometimes()}
    if sometimes(0.08):
        group["Networks"] = [{"ReservedPorts": [{"Label": "http", "Value": dice.randrange(8000, 8000 + 50)}]}]
    if sometimes(0.08):
        group["Volumes"] = {"data": {"Name": "data", "Type": "host", "Source": "data", "ReadOnly": dice.random() < 0.5}}
    return group


def fleet(seed, nodes, allocations, mean_count=10, scale=1.0, ruled_share=1.0, batch_share=0.15, pool="default"):
    """Nodes, and jobs in the order to submit them. `scale` multiplies asks, and `ruled_share` the odds of rules."""
    dice, jobs = random.Random(seed), []
    made = [mixed_node(dice, f"{pool}-{number}", pool) for number in range(nodes)]
    if ruled_share:
        jobs.append(
            job(f"{pool}-logs", task(cpu=200, memory=256), Type="system", NodePool=pool, Constraints=[CONSTRAINTS[1]])
        )
    while allocations > 0:
        names = "ab" if dice.random() < 0.15 else "a"
        groups = [_group(dice, name, mean_count, scale, ruled_share) for name in names]
        fields = {"Type": "batch" if dice.random() < batch_share else "service", "NodePool": pool, "TaskGroups": groups}
        options = {
            "Datacenters": (["east-*"], ["west-1", "east-2"]),
            "Constraints": [[each] for each in DISTINCT],
            "Spreads": SPREADS,
        }
        fields |= {key: dice.choice(each) for key, each in options.items() if dice.random() < 0.08 * ruled_share}
        jobs.append(job(f"{pool}-{len(jobs)}") | fields)
        for group in groups:
            group["Count"] = min(group["Count"], allocations)
            allocations -= group["Count"]
    return made, jobs
