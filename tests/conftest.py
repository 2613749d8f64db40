from pathlib import Path

import pytest
from django.test import Client
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

TESTS = Path(__file__).parent
EMULATED, SLOWEST = "emulated", ("kernel/", "faults/", "nomad/", "browser/")


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    """A file shares its lab or site, so it stays on one worker. The slowest go first, so that all finish together."""
    groups = {item: EMULATED if _is_emulated(item) else item.path.relative_to(TESTS).as_posix() for item in items}
    for item, group in groups.items():
        item.add_marker(pytest.mark.xdist_group(group))
    yield
    items.sort(key=lambda item: (groups[item] != EMULATED, not groups[item].startswith(SLOWEST)))


def _is_emulated(item):
    """Two such machines at once would starve each other."""
    boots = "[v2-" in item.name or item.path.name in ("test_install.py", "test_whole_machine.py")
    return boots and item.path.parent.name == "kernel"


def pytest_make_parametrize_id(val, argname):
    """A file's content may hold the time, and parallel workers must agree on each test's name."""
    return argname if isinstance(val, bytes) or (isinstance(val, str) and "\n" in val) else None


@pytest.fixture
def cast(db):
    """One person of each role, by role."""
    from capacity.accounts.models import Role, User

    return {role.value: User.objects.create(username=f"the-{role}", role=role) for role in Role}


@pytest.fixture
def api(cast):
    """`api("viewer")` is a client that holds a token of that person."""
    from rest_framework.test import APIClient

    from capacity.accounts.tokens import create_token

    def client_for(role):
        client = APIClient()
        client.default_format = "json"
        client.credentials(HTTP_AUTHORIZATION=f"Bearer {create_token('test', cast[role], role)}")
        return client

    return client_for


@pytest.fixture
def signed_in(cast):
    """`signed_in("viewer")` is a browser session of that person."""

    def client_for(role, **options):
        client = Client(**options)
        client.force_login(cast[role])
        return client

    return client_for


@pytest.fixture
def make_node(cast):
    """`make_node("n1")` enrols a `FakeNode`."""
    from capacity.accounts.tokens import create_token
    from tests.support.fake_node import FakeNode

    token = create_token("test", cast["agent"], "agent")
    return lambda name, **status: FakeNode(name, token, **status)


@pytest.fixture
def node(make_node):
    return make_node("n1")
