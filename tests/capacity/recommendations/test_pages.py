import pytest

from capacity.recommendations.models import Recommendation
from capacity.units import GIB, MIB, format_bytes
from tests.support.fake_node import ago, minutes
from tests.support.pages import text_of
from tests.support.pipeline import advise_everything, give_history, steady_history


@pytest.fixture
def read(signed_in):
    client = signed_in("viewer")
    return lambda path: text_of(client.get(path))


def advised(node, name, *, days=7, limit=GIB, memory=100 * MIB):
    workload = node.workload(node.start(name, limit=limit))
    give_history(workload, steady_history(days, memory=memory))
    return Recommendation.objects.get(workload=workload)


def in_order(page, *names):
    return sorted(names, key=page.index) == list(names)


def test_empty_pages_say_what_to_do(read):
    for path in ("/", "/workloads/"):
        assert "Add a node" in read(path)
        assert "trimtab import" in read(path)


def test_the_overview_adds_up_environments(read, make_node):
    one = advised(make_node("n1", labels={"environment": "qa"}), "one")
    two = advised(make_node("n2", labels={"environment": "production"}), "two")
    page = read("/")
    assert f"Memory to free {format_bytes(2 * GIB - one.memory_bytes - two.memory_bytes)}" in page
    assert page.count("Capacity 32.0 GiB Asked 1.0 GiB") == 2
    assert "nothing has a limit" in page  # of CPU
    assert "Nodes reporting 2 of 2" in page


def test_the_overview_puts_kills_before_shortfalls_and_keeps_them_from_savings(read, node):
    advised(node, "roomy")
    advised(node, "cramped", memory=1000 * MIB)
    node.send(node.start("killed"), minutes(ago(600), 5, oom_kills=1))
    advise_everything()
    attention, savings = read("/").split("Needs attention")[1].split("Largest memory savings")
    assert in_order(attention, "killed", "cramped")
    assert "roomy" not in attention
    assert "roomy" in savings
    assert "cramped" not in savings


def test_the_list_sorts_by_priority_unless_told_otherwise(read, node):
    advised(node, "a-small")
    advised(node, "b-large", limit=4 * GIB)
    advised(node, "c-cramped", memory=1000 * MIB)
    assert in_order(read("/workloads/"), "c-cramped", "b-large", "a-small")
    assert in_order(read("/workloads/?sort=name"), "a-small", "b-large", "c-cramped")
    mangled = read("/workloads/?sort=nonsense")
    assert in_order(mangled, "c-cramped", "b-large", "a-small")
    assert "ignored. sort" in mangled


def test_the_list_shows_its_filters_and_tells_no_match_from_nothing(read, node):
    advised(node, "roomy")
    advised(node, "cramped", memory=1000 * MIB)
    page = read("/workloads/?verdict=under")
    assert "Verdict: Needs more" in page
    assert "Needs more memory" in page
    assert "roomy" not in page
    assert "No workload matches" in read("/workloads/?search=absent")


def test_a_row_keeps_to_one_unit(read, node):
    advised(node, "vast", limit=16 * GIB, memory=512 * MIB)
    assert "16.0 GiB 0.50 GiB" in read("/workloads/")


def test_the_next_page_keeps_the_filters(signed_in, node):
    for number in range(51):
        node.start(f"app-{number:02}")
    client = signed_in("viewer")
    assert 'href="?search=app&amp;page=2"' in client.get("/workloads/?search=app").text
    last = text_of(client.get("/workloads/?search=app&page=2"))
    assert "app-50" in last
    assert "app-49" not in last


def test_the_page_gives_the_advice_with_its_reason(read, node):
    advice = advised(node, "roomy")
    page = read(f"/workloads/{advice.workload_id}/")
    less = format_bytes(GIB - advice.memory_bytes)
    assert f"1,024 MiB 100 MiB {format_bytes(advice.memory_bytes)} \N{MINUS SIGN}{less}" in page
    assert advice.reasons["memory_bytes"] in page
    assert "n1 started" in page


def test_a_young_workload_says_when_advice_comes(read, node):
    task = node.start("young")
    url = f"/workloads/{node.workload(task).pk}/"
    assert "first advice comes after 24 hours of history" in read(url)
    node.send(task, minutes(ago(4 * 3600), 240))
    advise_everything()
    assert "first advice comes in 20 hours" in read(url)


def test_provisional_advice_says_when_a_shrink_can_be_accepted(read, node):
    assert "A shrink can be accepted in 4 days" in read(f"/workloads/{advised(node, 'new', days=2).workload_id}/")
