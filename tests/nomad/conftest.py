import pytest

from tests.support.nomad import NomadLab


@pytest.fixture(scope="module")
def lab(request):
    """One for each test file, with one client unless the file sets `LAB`, such as `LAB = {"clients": 2}`."""
    with NomadLab(**getattr(request.module, "LAB", {})) as started:
        yield started
