"""Every fault names its place, the value and the cause."""

import polars as pl
import pytest

from capacity.errors import UserError
from capacity.usage.read import read_usage
from tests.capacity.usage.files import T, rows

HEADER = "workload,time,cpu_cores\n"
MEMORY = f"workload,time,memory_bytes,memory_ask_bytes\napi,{T},512Mi,4294967296\n"


def refusal(read, content):
    with pytest.raises(UserError) as error:
        read(content)
    return str(error.value)


@pytest.mark.parametrize(
    ("column", "value", "cause"),
    [
        ("cpu_cores", "-0.5", "negative"),
        ("cpu_cores", "inf", "infinite"),
        ("cpu_cores", "1e999", "infinite"),
        ("cpu_cores", "100001", "above 100,000"),
        ("cpu_cores", "lots", "not a number"),
        ("cpu_cores", "1.2.3", "not a number"),
        ("cpu_cores", "500MHz", "unit"),
        ("cpu_cores", "1,234", "thousands separator"),
        ("memory_bytes", "9223372036854771712", "above"),
        ("memory_bytes", "512m", "Docker"),
        ("memory_bytes", "512", "too small to be bytes"),
        ("cpu_throttled_ratio", "40", "above 1"),
        ("oom_kills", "0.5", "whole number"),
        ("time", "46125.625", "between the years"),
        ("time", "20260413150000", "between the years"),
        ("time", "1e300", "between the years"),
        ("time", "1969-12-31T00:00:00Z", "between the years"),
        ("time", "yesterday", "not a date"),
        ("time", "2026-02-30 10:00", "not a date"),
        ("time", "2026-04-13 25:00", "not a time of day"),
        ("time", "03/04/2026 10:00", "may be 2026-03-04 or 2026-04-03"),
        ("time", "2026-04-13 10:00 IST", "time zone"),
        ("time", "2026-10-25 02:30 Europe/Berlin", "clocks change"),
        ("started_at", str(T + 3600), "after the row's time"),
        ("node", "a\0b", "NUL"),
        ("workload", "w" * 256, "longer than 255"),
    ],
)
def test_a_bad_cell(read, column, value, cause):
    good = {"workload": "api", "time": T, "cpu_cores": 1}
    good.setdefault(column, "")
    header, first, second = (
        ",".join(f'"{c}"' for c in row) for row in (good, good.values(), (good | {column: value}).values())
    )
    message = refusal(read, f"Title\n{header}\n{first}\n\n{second}\n")
    assert f"line 5, column {column}: {repr(value[:60])[:-1]}" in message
    assert cause in message


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("\ufeff \n\n", "is empty"),
        (HEADER, "no rows"),
        (HEADER.strip(), "no rows"),
        (f"{HEADER}api,{T},\n", "no measurements"),
        ("Title\nworkload;when;cpu\n", "line 2: the header has no column time and no cpu_cores or memory_bytes"),
        ("workload,time,cpu_cores,CPU cores\n", "cpu_cores appears twice"),
        (f"{HEADER}api,{T},1\n ,{T},1\n", "line 3, column workload"),
        (f"{HEADER}api,{T},1\nTotal,,1\n", "line 3, column time: an empty cell"),
        (f"{HEADER}api,{T},1\napi,{T},0,5\n", "line 3: 4 cells under a header of 3"),
        (f'{HEADER}"api,{T},1\napi,{T},1\n', "line 2: a quote"),
        (f'{HEADER}"two\nlines",{T},1\napi,{T},-1\n', "line 4, column cpu_cores"),
        (f"{HEADER}api,{T},1\napi,17760", "line 3: the file ends in the middle"),
        (f"{HEADER}api,1.77609E+09,1\napi,1.77609E+09,2\n", "line 2, column time: '1.77609E+09' has lost digits"),
        (f"{HEADER}api,13/04/2026,1\napi,04/14/2026,1\n", "line 3, column time: '04/14/2026' orders day and month"),
        (f"{HEADER}api,2026-04-13T10:00+02:00,1\napi,2026-04-13T11:00,1\n", "has no time zone"),
        (f"workload;time;cpu_cores\napi;{T};1.234\n", "thousands separator"),
        (f"workload;time;cpu_cores\napi;{T};0,5\napi;{T};0.5\napi;{T};1.234\n", "line 4, column cpu_cores"),
        (f"{HEADER}café,{T},1\n".encode("latin-1"), "line 2: the byte 0xe9 is not UTF-8"),
        (HEADER.encode("utf-16"), "not UTF-8"),
        (f"{MEMORY}api,{T},3900,4Gi\n", "line 3, column memory_bytes: '3900' has no unit while other cells"),
        (f"{MEMORY}api,{T},1Gi,42949", "line 3, column memory_ask_bytes: '42949' is under 100 KiB"),
        (rows([0, 1, 2], memory_limit_bytes=[0, 2**30, 512]), "row 3, column memory_limit_bytes: '512' is under"),
        (f"{MEMORY}workload,time,memory_ask_bytes,memory_bytes\n", "line 3, column 3: a second header has 'memory_a"),
        (f"{MEMORY}workload,time,memory_bytes\n", "line 3, column 4: a second header has '' where line 1 has"),
        (f"{MEMORY}#time,workload,memory_bytes,memory_ask_bytes\n", "line 3, column 1: a second header"),
        (b"PAR1 and then nothing", "damaged"),
        (rows([0, 60], cpu_cores=[1.0, float("inf")]), "row 2, column cpu_cores: 'inf' is infinite"),
        (rows([0], cpu_cores=True), "has the type Boolean"),
        (rows([0], workload=[["a"]]), "has the type List"),
        (rows([0]) | {"time": pl.Series([T], dtype=pl.Float32)}, "32-bit float"),
        ({"workload": ["api"]}, "no column time"),
    ],
)
def test_a_bad_file(read, content, cause):
    assert cause in refusal(read, content)


def test_a_path_that_is_no_file(tmp_path):
    assert "missing.csv: No such file" in refusal(read_usage, tmp_path / "missing.csv")
    assert "Is a directory" in refusal(read_usage, tmp_path)
