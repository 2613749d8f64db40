import pytest

from tests.kernel import main_job_scenarios
from tests.kernel.runner import assert_passed, scenarios
from tests.support.browser import chromium_path


@pytest.mark.parametrize("name", scenarios(main_job_scenarios, "v1"))
def test_main_job(name):
    chromium_path()
    assert_passed(main_job_scenarios, "v1", name)
