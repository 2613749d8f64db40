import pytest

from capacity.history.codec import decode_samples
from capacity.history.models import Segment, Summary
from capacity.sizing.samples import merge
from tests.capacity.prometheus.fleet import add_cadvisor, add_nomad
from tests.support.prometheus import Series, prometheus


@pytest.fixture(scope="package")
def blocks(tmp_path_factory):
    series = Series(tmp_path_factory.mktemp("prometheus"))
    add_nomad(series)
    add_cadvisor(series)
    return series.write_blocks()


@pytest.fixture(scope="package")
def url(blocks):
    with prometheus(blocks) as url:
        yield url


def stored(name):
    return merge([decode_samples(each.blob) for each in Segment.objects.filter(series__workload__name=name)])


def summaries():
    rows = Summary.objects.values_list("series__workload__name", "day", "digest", "chart")
    return sorted((name, day, bytes(digest), bytes(chart)) for name, day, digest, chart in rows)
