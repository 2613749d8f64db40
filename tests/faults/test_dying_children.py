import re

import pytest

from tests.support.local_agent import wait_for_local_agent
from tests.support.probes import QUICK, assert_samples_become_advice
from tests.support.site import Site, is_alive, is_listening, wait_for


@pytest.fixture(scope="module")
def site():
    with Site(env=QUICK) as site:
        wait_for_local_agent(site)
        yield site


@pytest.fixture(scope="module")
def admin_token(site):
    token = site.token("admin")
    assert_samples_become_advice(site, token)  # so that all is connected before anything dies
    return token


def kill_and_await(site, find):
    victim = find()
    family = [victim, *victim.children(recursive=True)]
    victim.kill()
    wait_for(lambda: not any(map(is_alive, family)))
    wait_for(find, explain=lambda: site.output)


def test_the_web_server_returns_and_leaves_no_worker_on_the_port(site, admin_token):
    assert site.child("granian").children()
    kill_and_await(site, lambda: site.child("granian"))
    wait_for(lambda: is_listening(site.port))
    assert site.api(admin_token).get("nodes/").status_code == 200
    assert site.output.count("The web server was killed by signal 9. Restarting it in 1 s.") == 1


def test_work_goes_on_after_the_broker_dies(site, admin_token):
    kill_and_await(site, lambda: site.child("redis-server") or site.child("valkey-server"))
    assert_samples_become_advice(site, admin_token)
    assert site.output.count("The broker was killed") == 1
    assert "Traceback" not in site.output


def test_work_goes_on_after_the_worker_and_beat_die(site, admin_token):
    kill_and_await(site, lambda: site.child("worker"))
    kill_and_await(site, lambda: site.child("beat"))
    assert_samples_become_advice(site, admin_token)


def test_a_child_that_keeps_dying_is_restarted_ever_more_slowly(site):
    for _ in range(2):
        kill_and_await(site, lambda: site.child("agent"))
    assert re.findall(r"The local agent was killed by signal 9. Restarting it in (\d+) s", site.output) == ["1", "2"]
    wait_for_local_agent(site)
