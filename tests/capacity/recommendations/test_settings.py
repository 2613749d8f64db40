from datetime import timedelta

import pytest
from django.utils import timezone

from capacity.accounts import audit
from capacity.recommendations.models import Recommendation, WorkloadSettings
from capacity.recommendations.tasks import refresh
from capacity.units import DAY, GIB, MIB
from tests.support.fake_node import ago, minutes
from tests.support.pipeline import advise_everything, give_history, steady_history


@pytest.fixture
def task(node):
    return node.start("api", limit=4 * GIB)


@pytest.fixture
def workload(node, task):
    workload = node.workload(task)
    give_history(workload, steady_history(15, memory=GIB))
    return workload


@pytest.fixture
def configure(api, workload):
    return lambda **values: api("approver").patch(f"/api/v1/workloads/{workload.pk}/settings/", values)


@pytest.fixture
def configure_environment(api, workload):
    def patch(**values):
        assert (
            api("admin").patch(f"/api/v1/environments/{workload.environment_id}/settings/", values).status_code == 200
        )
        refresh()
        return advice()

    return patch


def advice():
    return Recommendation.objects.get()


def freeable(api):
    return api("viewer").get("/api/v1/environments/").json()["results"][0]["memory_bytes"]["freeable"]


def test_an_environments_policy_moves_its_advice(configure_environment, workload):
    limits = [configure_environment(policy=name).memory_bytes for name in ("cautious", "balanced", "aggressive")]
    assert limits[0] > limits[1] > limits[2] > GIB
    assert audit.events_of(workload.environment).first().details == {"policy": "aggressive"}


def test_memory_is_split_only_where_oversubscription_is_on(configure_environment):
    assert advice().memory_max_bytes is None
    split = configure_environment(oversubscription=True)
    assert split.memory_bytes < split.memory_max_bytes


def test_a_floor_holds_and_a_ceiling_never_cuts_below_the_peak(configure):
    configure(memory_floor_bytes=2 * GIB, cpu_floor_cores=3)
    assert (advice().memory_bytes, advice().cpu_cores) == (2 * GIB, 3)
    configure(memory_floor_bytes=None, memory_ceiling_bytes=512 * MIB)
    assert advice().memory_bytes >= GIB
    assert "above_ceiling" in advice().findings


def test_the_startup_length_can_be_set(configure):
    configure(startup_seconds=600)
    assert advice().startup["seconds"] == 600


def test_an_excluded_workload_gets_no_numbers(configure, api):
    configure(excluded=True)
    assert (advice().verdict, advice().memory_bytes, advice().cpu_cores, freeable(api)) == (
        "excluded",
        None,
        None,
        None,
    )
    configure(excluded=False)
    assert freeable(api) > 0


def test_a_snooze_hides_savings_until_it_ends(configure, api):
    configure(snoozed_until=timezone.now() + timedelta(days=7))
    assert (advice().verdict, freeable(api)) == ("snoozed", None)
    WorkloadSettings.objects.update(snoozed_until=timezone.now())
    refresh()
    assert advice().verdict == "over"


def test_a_snooze_does_not_hide_a_need_to_grow(configure, node, task):
    configure(snoozed_until=timezone.now() + timedelta(days=7))
    node.send(task, minutes(ago(120), 1, memory=4 * GIB, oom_kills=1))
    advise_everything()
    assert advice().verdict == "under"


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"memory_floor_bytes": 2 * GIB, "memory_ceiling_bytes": GIB}, "above the memory ceiling"),
        ({"memory_floor_bytes": 512}, "memory_floor_bytes"),
        ({"cpu_floor_cores": "nan"}, "cpu_floor_cores"),
        ({"startup_seconds": DAY}, "startup_seconds"),
        ({"snoozed_until": "2999-01-01T00:00Z"}, "a year at most"),
        ({"memory_floor": GIB}, "cannot be changed"),
    ],
)
def test_a_bad_setting_names_its_cause_and_saves_nothing(configure, values, named):
    response = configure(**values)
    assert (response.status_code, WorkloadSettings.objects.count()) == (400, 0)
    assert named in response.text


def test_the_forms_save_what_is_typed_and_show_it_again(signed_in, workload):
    client = signed_in("admin")
    client.post(f"/workloads/{workload.pk}/settings/", {"memory_floor_bytes": "1.5GiB"})
    assert advice().memory_bytes == 1536 * MIB
    assert 'value="1536MiB"' in client.get(f"/workloads/{workload.pk}/settings/").text
    client.post(f"/settings/environments/{workload.environment_id}/", {"policy": "cautious", "mhz_per_core": 2000})
    assert 'value="cautious" selected' in client.get("/settings/environments/").text


def test_the_explanation_is_the_same_on_the_page_and_in_the_api(configure_environment, workload, api, signed_in):
    advised = configure_environment(mhz_per_core=2000)
    explanation = api("viewer").get(f"/api/v1/workloads/{workload.pk}/explanation/").json()
    assert (explanation["replay"]["held"], explanation["replay"]["memory_peak_bytes"]) == (True, GIB)
    assert [start["memory_bytes"][0] for start in explanation["starts"]] == [GIB]
    assert (
        f"cpu = {round(advised.cpu_cores * 2000)}\n  memory = {advised.memory_bytes // MIB}"
        in explanation["resources_block"]
    )
    page = signed_in("viewer").get(f"/workloads/{workload.pk}/").text
    assert explanation["replay"]["summary"] in page
    assert explanation["resources_block"] in page


def test_a_digest_that_cannot_be_read_gives_no_number_and_stops_nothing_else(workload, node, configure):
    workload.series.summary_set.update(digest=b"\x01damaged")
    node.start("other")
    configure(excluded=False)
    refresh()
    assert [each.workload.name for each in Recommendation.objects.all()] == ["other"]
