"""Files as people save them give the clean file's result."""

import pytest

from capacity.units import GIB, MIB
from tests.capacity.usage.files import T, contents, rows

CLEAN = f"workload,time,cpu_cores,memory_bytes\napi,{T},0.25,536870912\napi,{T + 60},1.125,1610612736\n"
HEADER, FIRST, SECOND = CLEAN.splitlines()
GERMAN = CLEAN.replace(",", ";").replace(".", ",")

LAYOUTS = {
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows": CLEAN.replace("\n", "\r\n"),
    "carriage returns": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": GERMAN,
    "grouped digits": GERMAN.replace("536870912", "536.870.912").replace("1610612736", "1 610 612 736"),
    "separator hint": "sep=;\n" + GERMAN,
    "headings": f"Workload, TIME ,CPU (cores),memoryBytes\n{FIRST}\n{SECOND}\n",
    "title": f'Usage of the 19" rack, April\n\n{CLEAN}',
    "empty rows": f"{HEADER}\n\n{FIRST}\n,,,\n  \n# a note\n{SECOND}\n\n",
    "joined files": f"{HEADER}\n{FIRST}\n{HEADER}\n{SECOND}\n",
    "joined files with byte-order marks": f"\ufeff{HEADER}\n{FIRST}\n\ufeff{HEADER}\n{SECOND}\n",
    "joined files with headers as comments": f"# {HEADER}\n{FIRST}\n# {HEADER}\n{SECOND}\n",
    "a row commented out": f"{HEADER}\n{FIRST}\n#api,{T + 30},9,9Gi\n{SECOND}\n",
    "padding": CLEAN.replace(",", " , "),
    "quotes after spaces": "\n".join(", ".join(f'"{c}"' for c in line.split(",")) for line in CLEAN.splitlines()),
    "trailing separators": f"{HEADER}\n{FIRST},\n{SECOND},,\n",
    "units": f"{HEADER}\napi,{T},250m,512Mi\napi,{T + 60},1125000000n,1.5 GiB\n",
}


@pytest.mark.parametrize("text", LAYOUTS.values(), ids=LAYOUTS)
def test_layouts(read, text):
    assert contents(read(text)) == contents(read(CLEAN))


@pytest.mark.parametrize(
    "text",
    [
        f"{T}.75",
        f"{T}000",
        f"{T}000000",
        f"{T}500000000",
        f"{T:,}",
        "1.7760924E+09",
        "2026-04-13T15:00:00Z",
        "2026-04-13 15:00",
        "2026-04-13T17:00:00.123456789+02:00",
        "2026-04-13 10:30:00 -0430",
        "2026-04-13 15:00:00 +0000 UTC",
        "2026-04-13 17:00:00 CEST",
        "2026-04-13 11:00 America/New_York",
        "2026/04/13 15:00:00",
        "20260413T150000Z",
        "13.04.2026 15:00",
        "13/04/2026 15:00",
        "4/13/2026 3:00:00 PM",
        "2026-04-13 03:00:00.000000 PM +00:00",
        "4/13/26 15:00",
        "13-Apr-2026 15:00",
        "April 13, 2026 at 3:00 p.m.",
        "Mon, 13 Apr 2026 15:00:00 GMT",
        "Mon Apr 13 15:00:00 UTC 2026",
        "Mon Apr 13 15:00:00 2026",
    ],
)
def test_times(samples, text):
    assert samples(f'workload,time,cpu_cores\napi,"{text}",1\n').time.tolist() == [T]


def test_midnight_and_noon_on_a_twelve_hour_clock(samples):
    read = samples(rows([0, 0], time=["4/13/2026 12:00 AM", "4/13/2026 12:00 PM"]))
    assert (read.time - T).tolist() == [-15 * 3600, -3 * 3600]


def test_one_date_settles_the_order_of_day_and_month_for_all(samples):
    (run,) = samples(rows([0], time="13/04/2026 15:00", started_at="12/04/2026 15:00")).runs
    assert run.started_at == T - 86400


@pytest.mark.parametrize(
    ("column", "text", "value"),
    [
        ("memory_ask_bytes", "512M", 512 * 10**6),
        ("memory_ask_bytes", "2 gib", 2 * GIB),
        ("memory_ask_bytes", "524288Ki", 512 * MIB),
        ("memory_ask_bytes", "1.073741824e9", GIB),
        ("cpu_ask_cores", "1,5", 1.5),
        ("cpu_ask_cores", "0,125", 0.125),
        ("cpu_throttled_ratio", "12.5 %", 0.125),
    ],
)
def test_quantities(samples, column, text, value):
    assert samples(rows([0], **{column: text})).values[column].tolist() == [value]


def test_another_column_settles_the_decimal_mark(samples):
    read = samples(f"workload;time;cpu_cores;memory_bytes\napi;{T};1,125;536.870.912\n")
    assert read.values["cpu_cores"].tolist() == [1.125]


@pytest.mark.parametrize("nothing", ["NaN", "N/A", "null", "-", '""', " "])
def test_words_for_nothing_are_unmeasured(samples, nothing):
    read = samples(f"workload,time,cpu_cores,memory_bytes,started_at\nnull,{T},1,{nothing},{nothing}\n")
    assert list(read.values) == ["cpu_cores"]
    assert read.runs[0].started_at is None


def test_rows_that_are_commented_out_are_noted(read):
    usage = read(f'{CLEAN}# a note\n\n#{FIRST}\n"#1",{T},1,1Gi\n')
    assert [each.name for each in usage] == ["#1", "api"]
    assert list(usage.notes()) == ["skipping rows that begin with '#' as comments: 1"]


def test_a_spreadsheets_missing_value_is_no_comment(samples):
    assert samples(f"memory_bytes,workload,time,cpu_cores\n#N/A,api,{T},2\n").values["cpu_cores"].tolist() == [2]


@pytest.mark.parametrize(
    ("cells", "mebibytes"),
    [
        (["0", "4096", "536870912"], [0, 1, 512]),
        (["0", "536870912", "1Gi"], [0, 512, 1024]),
        (["1.125Gi", "980Mi"], [1152, 980]),
        (["1.125Gi", "2Gi", "0.5Gi"], [1152, 2048, 512]),
        (["1,024Mi", "980Mi"], [1024, 980]),
    ],
)
def test_memory_that_only_looks_doubtful(samples, cells, mebibytes):
    read = samples(rows(range(len(cells)), cpu_cores="0.5", memory_bytes=cells))
    assert (read.values["memory_peak_bytes"] / MIB).tolist() == pytest.approx(mebibytes, abs=1)


def test_an_accent_is_the_same_however_it_was_composed(read):
    assert [each.name for each in read(rows([0, 60], workload=["caf\u00e9", "cafe\u0301"]))] == ["café"]


def test_names_keep_their_spelling(read):
    usage = read(f'workload,time,cpu_cores\n007,{T},1\nNA,{T},1\n"a, ""b""",{T},1\n"#café",{T},1\n')
    assert [each.name for each in usage] == ["#café", "007", "NA", 'a, "b"']
