import csv
import io
from dataclasses import replace

import pytest

from capacity.sheets import write_csv
from capacity.sizing.advice import Advice, Ask, Finding, Startup, Use
from capacity.units import DAY, GIB, MIB
from capacity.usage.output.hcl import resources_block
from capacity.usage.output.terminal import print_table
from capacity.usage.recommend import Recommendation

KEEP = Advice("ready", 7 * DAY, Ask(2.0, None, 4 * GIB, 4 * GIB), Use())
SHRINK = replace(KEEP, cpu_cores=0.07, memory_bytes=3125 * MIB)


def table(*recommendations):
    out = io.StringIO()
    print_table(list(recommendations), out)
    return [" ".join(line.split()) for line in out.getvalue().splitlines()]


def test_hcl_is_in_mhz_and_mib():
    block = resources_block("api", replace(SHRINK, memory_max_bytes=4 * GIB + 1), 3000)
    assert block == "# api\nresources {\n  cpu = 210\n  memory = 3125\n  memory_max = 4097\n}\n"


def test_hcl_invents_no_clock_speed():
    block = resources_block("api", SHRINK, None)
    assert "cpu =" not in block
    assert "0.07 times the MHz" in block


def test_hcl_keeps_the_ask_and_its_limit_where_there_is_no_advice():
    block = resources_block("api", replace(KEEP, ask=Ask(2.0, None, GIB, 4 * GIB)), 1000)
    settings = [line.partition("#")[0].strip() for line in block.splitlines()[2:-1]]
    assert settings == ["cpu = 2000", "memory = 1024", "memory_max = 4096"]


def test_hcl_sets_nothing_without_advice_or_ask():
    assert "=" not in resources_block("api", replace(KEEP, ask=Ask()), 1000)


def test_hcl_cpu_covers_the_limit_where_the_ask_is_also_the_cap():
    capped = replace(SHRINK, ask=Ask(2.0, 2.0), cpu_limit_cores=1.5)
    assert "cpu = 1500" in resources_block("api", capped, 1000)


def test_a_name_cannot_leave_its_hcl_comment():
    assert resources_block("a\nresources {\r\x1b", SHRINK, 1000).startswith("# a\\nresources {\\r\\x1b\nresources {")


def test_the_table_shows_ask_advice_change_startup_and_findings():
    advice = replace(SHRINK, startup=Startup(180, 1.5, 4 * GIB), findings=[Finding("leak", "Grows 50 MiB an hour.")])
    lines = table(Recommendation("api", "qa", 1, advice))
    assert "api (qa) CPU, cores 2.00 0.070 -1.93 (-96%) 1.50 leak" in lines
    assert "Memory, MiB 4,096 3,125 -971 (-24%) 4,096 starts in 3 minutes" in lines
    assert "api (qa): Grows 50 MiB an hour." in lines


def test_totals_count_running_instances_and_keep_unadvised_asks():
    lines = table(
        Recommendation("two", None, 2, replace(SHRINK, memory_bytes=GIB)),
        Recommendation("kept", None, 1, KEEP),
        Recommendation("gone", None, 0, SHRINK),
        Recommendation("unasked", None, 1, replace(SHRINK, ask=Ask())),
    )
    assert (
        "Memory: 12.0 GiB asked, 6,144 MiB advised, change -6,144 MiB (-50%); 3,125 MiB advised where there is no ask"
        in lines
    )


def test_names_stay_text_in_the_table():
    advice = replace(KEEP, findings=[Finding("leak", "[/x] \x1b[2J")])
    text = "\n".join(table(Recommendation("[red]:smile:[/b]\x1b[2J\u202e", None, 1, advice)))
    assert text.count("[red]:smile:[/b]\\x1b[2J\\u202e") == 2
    assert "\x1b" not in text


@pytest.mark.parametrize("name", ["=cmd()", "+1", "-1", "@SUM(A1)", " =1", "\tx"])
def test_formulas_stay_text_in_csv_and_numbers_stay_numbers(name):
    out = io.StringIO()
    write_csv(out, ["name", "change", "none", "plain"], [[name, -5, None, "a-b\rc"]])
    assert list(csv.reader(io.StringIO(out.getvalue(), newline="")))[1] == [f"'{name}", "-5", "", "a-b\rc"]
