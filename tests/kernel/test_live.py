import pytest

from tests.kernel import live_scenarios
from tests.kernel.runner import LABS, assert_passed, scenarios


@pytest.mark.parametrize(
    ("version", "name"), [(version, name) for version in LABS for name in scenarios(live_scenarios, version)]
)
def test_live(version, name):
    assert_passed(live_scenarios, version, name)
