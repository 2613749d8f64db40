import json
from math import ceil

import pytest

from capacity.errors import UserError
from capacity.project.cli import main
from capacity.units import GIB, KIB, MIB
from capacity.usage.mapping import parse_mapping
from capacity.usage.read import read_usage
from tests.capacity.usage.files import T, contents, rows

# Laid out as the Grid Workloads Archive and Kruize lay out theirs. The numbers are made up.
VM = (
    "Timestamp [ms];\tCPU cores;\tCPU usage [MHZ];\tCPU usage [%];\tMemory capacity provisioned [KB];\t"
    "Memory usage [KB]\n"
    f"{T};\t4;\t5000.0;\t50.0;\t3.3554432E7;\t2097152.0\n"
    f"{T + 300};\t4;\t1250.25;\t12.5025;\t3.3554432E7;\t1.2582912E7\n"
)
VM_COLUMNS = (
    "time=Timestamp [ms]",
    "cpu_cores=CPU usage [MHZ]:MHz",
    "cpu_ask_cores=CPU cores",
    "memory_bytes=Memory usage [KB]:KiB",
    "memory_ask_bytes=Memory capacity provisioned [KB]:KiB",
)
PODS = """interval_start,container_name,workload,namespace,cpu_request_sum,cpu_avg,memory_max
2026-04-13 15:00:01 +0000 UTC,app,api,shop,0,0.25,536870912
2026-04-13 15:15:01 +0000 UTC,app,api,shop,0,0.5,1073741824
2026-04-13 15:00:01 +0000 UTC,proxy,api,shop,0.1,0.01,10485760
"""
POD_COLUMNS = ("time=interval_start", "cpu_cores=cpu_avg", "memory_bytes=memory_max:B")


@pytest.fixture
def mapped(save):
    return lambda content, *lines, mhz=2500: read_usage(save(content), parse_mapping(lines, mhz))


def test_a_virtual_machine_is_named_after_its_file(mapped):
    usage = mapped(VM, *VM_COLUMNS)
    ((name, _, samples),) = usage
    assert (name, samples.time.tolist()) == ("usage", [T, T + 300])
    assert {column: values.tolist() for column, values in samples.values.items()} == {
        "cpu_cores": [2, 0.5],
        "cpu_ask_cores": [4, 4],
        "memory_peak_bytes": [2 * GIB, 12 * GIB],
        "memory_ask_bytes": [32 * GIB] * 2,
        "memory_limit_bytes": [32 * GIB] * 2,
    }
    assert list(usage.notes()) == ["no workload column, so every row belongs to 'usage'"]


def test_the_command_takes_mappings(save, capsys):
    columns = [f"--column={line}" for line in VM_COLUMNS]
    main(["recommend", str(save(VM)), *columns, "--mhz-per-core=2500", "--format=json"])
    (advice,) = json.loads(capsys.readouterr().out)
    assert (advice["ask"]["cpu_cores"], advice["use"]["memory_peak_bytes"]) == (4, 12 * GIB)


def test_headers_and_text_join_into_names(mapped):
    names = ('workload=namespace/workload/"main"/container_name', "environment='qa/eu'")
    app, proxy = mapped(PODS, *POD_COLUMNS, *names, "cpu_ask_cores=cpu_request_sum", "memory_ask_bytes=2Gi")
    assert (app.name, proxy.name, app.environment) == ("shop/api/main/app", "shop/api/main/proxy", "qa/eu")
    assert app.samples.time.tolist() == [T + 1, T + 901]
    assert app.samples.values["memory_ask_bytes"].tolist() == [2 * GIB] * 2
    assert "cpu_ask_cores" not in app.samples.values
    assert proxy.samples.values["cpu_ask_cores"].tolist() == [0.1]


@pytest.mark.parametrize(
    ("line", "cell", "expected"),
    [
        ("cpu_cores=x:millicores", 250, 0.25),
        ("cpu_cores=x:m", "250m", 0.25),
        ("cpu_cores=x:nanocores", 250_000_000, 0.25),
        ("cpu_cores=x:percent", "150%", 1.5),
        ("cpu_cores=x : %", 150, 1.5),
        ("cpu_cores=x:mhz", "1250 MHz", 0.5),
        ("memory_bytes=x:MiB", 512, 512 * MIB),
        ("memory_bytes=x:Mi", "2Gi", 2 * GIB),
        ("memory_bytes=x:GB", 2, ceil(2e9 / MIB) * MIB),
        ("memory_bytes=X:kib", "1 048 576", MIB * KIB),
        ("cpu_throttled_ratio=x:percent", 40, 0.4),
    ],
)
def test_units(mapped, line, cell, expected):
    (workload,) = mapped(rows([0], x=cell), line)
    column = line.partition("=")[0].replace("memory_bytes", "memory_peak_bytes")
    assert workload.samples.values[column].tolist() == [pytest.approx(expected)]


@pytest.mark.parametrize("heading", ["RSS", "mem_k", "kbmemused", "MegaBytes", "kibibytes", "rss_k_bytes"])
@pytest.mark.parametrize("cells", [[0, 3_000_000], ["0", "3000000"], ["1Gi", "3 000 000"]])
def test_bare_memory_needs_a_unit(mapped, heading, cells):
    with pytest.raises(UserError, match=f"row 2, column '{heading}'.*has no unit.*memory_bytes={heading}:UNIT"):
        mapped(rows([0, 60], **{heading: cells}), f"memory_bytes={heading}")


@pytest.mark.parametrize(
    ("rule", "cell"), [("RSS:B", GIB), ("RSS", "1Gi"), ("rss_bytes", GIB), ("usedBytes", GIB), ("RSS [B]", GIB)]
)
def test_the_mapping_the_cell_or_the_heading_gives_the_unit(mapped, rule, cell):
    (workload,) = mapped(rows([0], **{rule.removesuffix(":B"): cell}), f"memory_bytes={rule}")
    assert workload.samples.values["memory_peak_bytes"].tolist() == [GIB]


@pytest.mark.parametrize(
    "lines",
    ["time;cpu;mem\n{T};0.5;1.024\n{U};1;980", "time,cpu,mem\n{T},0.5,1.024\n{U},1,980",
     "time;cpu;mem\n{T};0,5;1.024\n{U};1;980", "time;cpu;mem\n{T};0,5;1,024\n{U};1;980"],
)  # fmt: skip
def test_cpu_does_not_settle_the_mark_of_memory_among_whole_numbers(mapped, lines):
    with pytest.raises(UserError, match=r"line 2, column 'mem'.*thousands separator: the column has whole numbers"):
        mapped(lines.format(T=T, U=T + 60), "cpu_cores=cpu", "memory_bytes=mem:MiB")


def test_a_heading_may_hold_colons_and_slashes(mapped, read):
    content = {"job/task": ["api"], "at:ms": [T * 1000], "cpu:rate": [500]}
    usage = mapped(content, "workload=job/task", "time=at:ms:ms", "cpu_cores=cpu:rate:m")
    assert contents(usage) == contents(read(rows([0])))


def test_a_heading_that_is_read_unasked_is_noted_or_refused(mapped):
    lines = ("time=Timestamp [ms]", "memory_bytes=Memory usage [KB]:KiB")
    assert "reading 'CPU cores' as cpu_cores too" in next(mapped(VM.replace("\t4;", "\t0.4;"), *lines).notes())
    with pytest.raises(UserError, match="may be a size and not use"):
        mapped(VM, *lines)
    for line in ("cpu_cores=", "cpu_ask_cores=CPU cores"):
        assert "cpu_cores" not in mapped(VM, *lines, line).workloads[0].samples.values


def test_a_percentage_that_may_be_of_all_cores_is_noted(mapped):
    assert "percent of one core" in " ".join(mapped(VM, VM_COLUMNS[0], "cpu_cores=CPU usage [%]:percent").notes())


@pytest.mark.parametrize(
    ("content", "lines", "cause"),
    [
        (VM, [], "no column workload and no time.*--column 'workload=HEADER'"),
        (VM, ["time"], "not a column mapping"),
        (VM, ["Timestamp [ms]=time"], "not one of Trimtab's columns.*memory_ask_bytes"),
        (VM, ["time=a", "Time=b"], "time is mapped twice"),
        (VM, ["time=Date"], r"line 1: the header has no 'Date'.*'Timestamp \[ms\]', 'CPU cores'"),
        (VM, ["time=Timestamp [ms]:ms"], r"line 2, column 'Timestamp \[ms\]' \(time\).*really in ms"),
        (VM, [VM_COLUMNS[0], "memory_bytes=Memory usage [KB]"], "seems to name a unit.*KiB"),
        (VM, [VM_COLUMNS[0], "memory_bytes=Memory usage [KB]:pages"], "'pages' is not a unit.*B, KiB, MiB"),
        (VM, [*VM_COLUMNS, "node=CPU cores:MiB"], "node takes no unit"),
        (VM, [*VM_COLUMNS, "workload=db"], """quote it: 'workload="db"'"""),
        (PODS, [*POD_COLUMNS, 'workload="namespace"'], "To read that column, drop them"),
        (PODS, [*POD_COLUMNS, "workload="], "several rows for the same time"),
        (PODS.replace(",proxy,", ",,"), [*POD_COLUMNS, "workload=workload/container_name"], "line 4.*is no workload"),
        ("time,rss,rss\n1,2,3\n", ["memory_bytes=rss"], "'rss' appears twice"),
        (rows([0], memUsedMB=900_000), ["memory_bytes=memUsedMB"], "seems to name a unit"),
        (rows([0], cpu_pct=50), ["cpu_cores=cpu_pct"], "seems to name a unit"),
    ],
)
def test_a_slip_is_refused_with_the_choices(mapped, content, lines, cause):
    with pytest.raises(UserError, match=cause):
        mapped(content, *lines)


def test_a_file_copied_from_a_code_block_reads_the_same(mapped):
    assert contents(mapped(f"```csv\n{VM}```\n", *VM_COLUMNS)) == contents(mapped(VM, *VM_COLUMNS))


def test_stray_punctuation_in_a_joined_name_is_noted(mapped):
    usage = mapped(PODS.replace("shop,0,0.5", "shop.,0,0.5"), *POD_COLUMNS, "workload=namespace/container_name")
    assert list(usage.notes()) == ["'shop./app' and 'shop/app' look alike, but are read as two workloads"]


def test_mhz_need_the_clock_speed(mapped):
    with pytest.raises(UserError, match="--mhz-per-core"):
        mapped(VM, *VM_COLUMNS, mhz=None)
