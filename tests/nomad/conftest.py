import pytest

from tests.support.nomad import NomadLab


@pytest.fixture(scope="module")
def lab(request):
    """One for each test file, with one client unless the file sets `LAB`, such as `LAB = {"clients": 2}`."""
    with NomadLab(**getattr(request.module, "LAB", {})) as started:
        yield started


@pytest.fixture
def connected(lab, db, settings):
    """The lab, as the cluster that this process reads with the least token."""
    settings.NOMAD = lab.variables("read")
    yield lab
    lab.door.cut = False


@pytest.fixture
def place(request):
    """A name for this test's own datacenter and jobs, since a file's tests share a lab."""
    return request.node.name.removeprefix("test_").replace("_", "-")[:40]
