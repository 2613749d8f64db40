import copy

import pytest

from capacity.nomad.groups import scaling_target_ratio
from capacity.nomad.heaps import heap_of
from capacity.nomad.jobs import find_task, fingerprint
from capacity.nomad.nodes import real_mhz_per_core
from capacity.nomad.stubs import AllocationStub, TaskEvent, TaskState
from capacity.units import GIB, MIB
from tests.support.nomad import job, task


@pytest.mark.parametrize(
    ("fields", "size", "follows"),
    [
        ({}, None, False),
        ({"Config": {"jvm_options": ["-Xms256m", "-Xmx2048m"]}}, 2 * GIB, False),
        ({"Config": {"args": ["-c", "exec java -XX:MaxHeapSize=1G -jar a.jar"]}}, GIB, False),
        ({"Config": {"args": ["-Xmx1g"]}, "Env": {"KAFKA_HEAP_OPTS": "-Xmx3G"}}, 3 * GIB, False),
        ({"Config": {"args": ["-Xmx${HEAP}m"]}, "Env": {"HEAP": "700"}}, 700 * MIB, False),
        ({"Templates": [{"EmbeddedTmpl": "JAVA_OPTS=-Xmx536870912"}]}, 512 * MIB, False),
        ({"Env": {"NODE_OPTIONS": "--max-old-space-size=4096"}}, 4 * GIB, False),
        ({"Env": {"GOMEMLIMIT": "900MiB"}}, 900 * MIB, False),
        ({"Env": {"GOMEMLIMIT": "${NOMAD_MEMORY_LIMIT}MiB"}}, None, True),
        ({"Config": {"args": ["-Xmx${NOMAD_MEMORY_LIMIT}m"]}}, None, True),
        ({"Templates": [{"EmbeddedTmpl": '-Xmx{{ env "NOMAD_MEMORY_MAX_LIMIT" | parseInt }}m'}]}, None, True),
        ({"Env": {"JAVA_TOOL_OPTIONS": "-XX:MaxRAMPercentage=75"}}, None, True),
        ({"Env": {"JAVA_TOOL_OPTIONS": "-XX:MaxRAMPercentage=75 -Xmx1g"}}, GIB, False),
        ({"Config": {"args": ["-Xmx999999999999999t", 7]}}, None, False),
    ],
)
def test_a_declared_heap(fields, size, follows):
    assert heap_of({}, {}, fields) == (size, follows)


@pytest.mark.parametrize(
    ("query", "target", "enabled", "ratio"),
    [
        ("avg_cpu-allocated", "80", True, 0.8),
        ("sum(nomad_client_allocs_cpu_total_ticks) / sum(nomad_client_allocs_cpu_allocated)", 0.6, True, 0.6),
        ("avg_cpu-allocated", 80, False, None),
        ("avg_memory-allocated", 80, True, None),
        ("avg_cpu", 80, True, None),
        ("avg_cpu-allocated", "high", True, None),
    ],
)
def test_a_scaling_target(query, target, enabled, ratio):
    policy = {"check": {"busy": {"query": query, "strategy": {"target-value": {"target": target}}}}}
    assert scaling_target_ratio({"Scaling": {"Enabled": enabled, "Policy": policy}}) == ratio


def test_a_fingerprint_ignores_sizes_counts_and_bookkeeping_only():
    spec = job("web", task(Env={"A": "b"}))
    same = job("web", task(cpu=1, memory=999, memory_max=-1, Env={"A": "b"}), count=9, Version=4, Meta={})
    assert fingerprint(same) == fingerprint(spec)
    for key, value in {"Env": {"A": ""}, "Resources": {"SecretsMB": 5}, "Leader": True}.items():
        edited = copy.deepcopy(spec)
        find_task(edited, "main", "app")[key] = value
        assert fingerprint(edited) != fingerprint(spec)


def test_a_speed_without_a_topology():
    node = {"Attributes": {"cpu.numcores": "4"}, "NodeResources": {"Cpu": {"CpuShares": 24_000}}}
    assert real_mhz_per_core(node) == 6000
    assert real_mhz_per_core(node | {"Attributes": {"cpu.numcores": "4", "cpu.frequency": "2000"}}) == 2000
    assert real_mhz_per_core({}) is None


def test_restarts_and_kills_of_an_allocation():
    events = [TaskEvent(5 * 10**9, {"oom_killed": "true"}), TaskEvent(6 * 10**9, {"oom_killed": "false"}), TaskEvent()]
    fields = dict.fromkeys(AllocationStub.__struct_fields__) | {"task_states": {"app": TaskState("running", 2, events)}}
    assert AllocationStub(**fields).states() == {"app": {"state": "running", "restarts": 2, "oom_killed_at": [5]}}
