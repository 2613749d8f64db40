import polars as pl
import pytest

from capacity.usage.read import read_usage


@pytest.fixture
def save(tmp_path):
    """Text and bytes are saved as they are, and a dict of columns as Parquet."""

    def save(content):
        path = tmp_path / "usage"
        if isinstance(content, dict):
            pl.DataFrame(content).write_parquet(path)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def read(save):
    return lambda content: read_usage(save(content))


@pytest.fixture
def samples(read):
    """Of a file's only workload."""

    def samples(content):
        (workload,) = read(content)
        return workload.samples

    return samples
