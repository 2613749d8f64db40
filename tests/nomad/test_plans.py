"""Plans of a synced inventory, checked against what the real scheduler then does."""

from capacity.cluster.sync import sync
from capacity.fleet.models import Environment, EnvironmentRule
from capacity.fleet.workloads import environment_named
from capacity.packing.scenario import NewJob, Scenario
from capacity.planning.plans import create_plan
from capacity.planning.running import run
from capacity.planning.snapshot import snapshot_of
from tests.labs.nomad.fake_nodes import fake_node
from tests.support.nomad import job, task
from tests.support.pipeline import give_history, steady_history
from tests.support.site import wait_for

LAB = {"clients": 0}


def planned(place, **scenario):
    plan = create_plan(None, Environment.objects.get(name=place), Scenario(**scenario))
    run(plan)
    plan.refresh_from_db()
    assert plan.state == "done", plan.summary
    return plan.result


def test_a_plan_foresees_what_nomad_places_and_what_the_advice_frees(connected, place):
    connected.add_fake_nodes([fake_node(f"n{number}", place, mib=4096) for number in range(4)])
    EnvironmentRule.objects.create(environment=environment_named(place), position=0, datacenter=place)
    connected.run(job("big", task(memory=3000), count=4, Datacenters=[place]), "pending")
    sync()
    wanted = job("more", task(memory=500), count=10, Datacenters=[place])
    [foreseen] = planned(place, new_job=NewJob(spec=wanted)).unplaced

    connected.submit(wanted)
    wait_for(lambda: connected.allocations(wanted))
    assert len(connected.allocations(wanted)) == 10 - foreseen.count
    sync()
    assert [(each.group, each.count) for each in planned(place).unplaced] == [("default/more/main", foreseen.count)]

    give_history(snapshot_of(None).workloads["default/big/main/app"], steady_history(7))
    advised = planned(place, recommendations=True)
    assert (advised.fits, len(advised.before.nodes), len(advised.after.nodes)) == (True, 4, 3)
