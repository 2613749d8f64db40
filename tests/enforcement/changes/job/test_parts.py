import pytest
from hypothesis import given
from hypothesis import strategies as st

from capacity.errors import UserError
from capacity.nomad.failures import failures
from capacity.nomad.fitting import could_take_last_core
from capacity.nomad.resizing import Place, Sizes, resized
from capacity.nomad.source_diff import safe_diff
from capacity.nomad.sources import candidates
from capacity.recommendations.models import Recommendation
from capacity.units import MIB
from enforcement.changes.numbers import differing
from enforcement.changes.routes.job.converting import Ask


@given(
    st.integers(10, 9000),
    st.integers(16, 900),
    st.sampled_from([None, 1, 3]),
    st.sampled_from([0, -1, 700]),
    st.booleans(),
)
def test_applied_advice_is_not_proposed_again(millicores, mib, factor, memory_max, oversubscribed):
    advice = Recommendation(
        cpu_cores=millicores / 1000, memory_bytes=mib * MIB, memory_max_bytes=factor and factor * mib * MIB
    )
    ask = Ask(Sizes(500, 0, 300, memory_max), 2596.0, oversubscribed, "exec")
    ask = ask._replace(sizes=ask.sized(ask.advised(advice, cpu_is_capped=False)))
    current = {name: [value] for name, value in ask.numbers(ask.sizes).items()}
    assert not differing(ask.advised(advice, cpu_is_capped=False), current)
    assert ask.limit_bytes(ask.sizes) >= advice.hard_limit_bytes


@pytest.mark.parametrize(
    ("memory_max", "oversubscribed", "mib", "limit_mib"),
    [
        (0, True, 64, 300),
        (0, True, 500, 500),
        (0, False, 64, 64),
        (400, True, 64, 400),
        (400, False, 64, 64),
        (400, True, 500, 500),
        (-1, True, 64, None),
    ],
)
def test_the_hard_limit_after_setting_memory_alone(memory_max, oversubscribed, mib, limit_mib):
    ask = Ask(Sizes(100, 0, 300, memory_max), 2000.0, oversubscribed, "exec")
    assert ask.sized({"memory_bytes": mib * MIB}).hard_limit_mib(oversubscribed) == limit_mib


def test_exec_needs_room_to_launch():
    with pytest.raises(UserError, match="32 MiB"):
        Ask(Sizes(100, 0, 300, 0), 2000.0, False, "exec").normalised({"memory_bytes": 20 * MIB})


@pytest.mark.parametrize(
    ("before", "driver", "found"),
    [("Started", "raw_exec", [True]), ("Started", "exec", [False]), ("Restart Signaled", "raw_exec", [])],
)
def test_what_a_sigkill_counts_as(before, driver, found):
    details = {"exit_code": "137", "signal": "9", "oom_killed": "false"}
    events = [{"Type": before, "Time": 10**18}, {"Type": "Terminated", "Time": 10**18 + 1, "Details": details}]
    assert [each.is_oom for each in failures(events, driver)] == found


@pytest.mark.parametrize(("asked", "count", "could"), [(4, 1, True), (3, 1, False), (2, 1, False), (2, 2, True)])
def test_the_last_shared_core(asked, count, could):
    node = {"NodeResources": {"Cpu": {"ReservableCpuCores": [0, 1, 2, 3]}}}
    assert could_take_last_core(node, [], {}, {"Count": count}, asked) == could


def test_a_proxy_is_also_resized_in_its_sidecar_task():
    service = {"Name": "web", "Connect": {"SidecarTask": {"Resources": {"MemoryMB": 128}}}}
    proxy = {"Name": "proxy", "Kind": "connect-proxy:web", "Resources": {"MemoryMB": 128}}
    job = {"TaskGroups": [{"Name": "main", "Services": [service], "Tasks": [proxy]}]}
    [group] = resized(job, Place("main", "proxy"), Sizes(250, 0, 64, 0))["TaskGroups"]
    assert group["Services"][0]["Connect"]["SidecarTask"]["Resources"]["MemoryMB"] == 64


@pytest.mark.parametrize(
    "body",
    [
        "pin = 4711\nresources { cpu = 100 }\npin = 4711",
        "pin = 4711",
        "resources {\nmemory = 128 # pin 4711\n}",
        "data = <<EOT\nresources {\nmemory = 4711\nEOT\nresources {\nmemory = 128\n}",
    ],
)
def test_a_patch_shows_no_neighbouring_secret(body):
    stored = {"Source": f'group "main" {{\ntask "app" {{\n{body}\n}}\n}}\n', "Variables": "", "VariableFlags": None}
    patched = next(candidates(stored, Place("main", "app"), {"memory": 64}))
    assert "memory = 64" in patched["Source"]
    assert patched["Source"].count("4711") == body.count("4711")
    assert "4711" not in (safe_diff(stored, patched) or "")
