"""Each start that cannot work gets one line, which `Site.refusal` checks."""

import socket
from contextlib import closing

import pytest

from tests.support.site import Site, free_port


def refusal(*arguments, **env):
    with closing(Site(*arguments, env=env)) as site:
        return site.refusal()


@pytest.mark.parametrize(
    "arguments", [("--bind", "not an address"), ("--bind", "127.0.0.1:80"), ("--port", "65536"), ("--port", "http")]
)
def test_a_bad_address(arguments):
    assert refusal(*arguments).startswith(f"trimtab: {arguments[0]} must be")


def test_a_taken_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Address already in use" in refusal("--port", taken.getsockname()[1])


def test_an_unwritable_data_folder(tmp_path):
    (tmp_path / "file").touch()  # modes would not stop root
    assert "cannot write to the data folder" in refusal(TRIMTAB_DATA_DIR=str(tmp_path / "file" / "data"))


def test_a_damaged_database(tmp_path):
    (tmp_path / "trimtab.sqlite3").write_text("not a database" * 100)
    assert "not a database" in refusal(TRIMTAB_DATA_DIR=str(tmp_path))


def test_a_working_folder_that_others_can_write_to(tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run").chmod(0o777)
    assert "only this user can write to" in refusal(TRIMTAB_DATA_DIR=str(tmp_path))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("TRIMTAB_RAW_DAYS", "soon"),
        ("TRIMTAB_PUBLIC_URL", "trimtab.test"),
        ("TRIMTAB_PUBLIC_URL", "https://trimtab.test/below"),
        ("TRIMTAB_PUBLIC_URL", "https://ada:hunter2@trimtab.test"),
        ("TRIMTAB_PUBLIC_URL", "https://[::1"),
        ("DATABASE_URL", "mysql://ada:hunter2@127.0.0.1/trimtab"),
        ("DATABASE_URL", "postgres://ada:hunter2/3@127.0.0.1/trimtab"),
        ("REDIS_URL", "redis://:hunter2#@127.0.0.1"),
    ],
)
def test_a_bad_setting(name, value):
    line = refusal(**{name: value})
    assert f"{name} must" in line
    assert "hunter2" not in line


@pytest.mark.parametrize(
    ("name", "scheme", "cause"),
    [("DATABASE_URL", "postgres", "cannot open the database"), ("REDIS_URL", "redis", "cannot use the broker")],
)
def test_an_unreachable_server(name, scheme, cause):
    line = refusal(**{name: f"{scheme}://ada:hunter2@127.0.0.1:{free_port()}/0"})
    assert cause in line
    assert "refused" in line
    assert "hunter2" not in line


def test_a_broker_that_cannot_start(tmp_path):
    (tmp_path / "valkey-server").write_text("#!/bin/sh\nexit 3\n")
    (tmp_path / "valkey-server").chmod(0o755)
    assert "the broker exited with status 3 while starting" in refusal(PATH=str(tmp_path))
