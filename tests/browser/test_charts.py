import re

from playwright.sync_api import expect

from tests.support.browser import PHONE

MEMORY_PLOT = "[data-chart=memory] .plot"


def drawn(page):
    page.wait_for_selector("#charts[aria-busy=false]")


def open_workload(page, advice, query=""):
    page.goto(f"/workloads/{advice['workload']}/{query}")
    drawn(page)


def memory_traces(page):
    return page.locator(MEMORY_PLOT).evaluate("plot => Object.fromEntries(plot.data.map((each) => [each.name, each]))")


def test_use_is_drawn_against_the_ask_and_the_advice(page, find_advice):
    advice = find_advice(lambda each: each["startup"] and each["startup"]["memory_bytes"])
    open_workload(page, advice, "?range=30d")
    traces = memory_traces(page)
    assert {"Mean", "Peak", "Ask", "Startup"} <= traces.keys()
    assert traces["Advised"]["y"] == [advice["memory_bytes"] / 2**20] * 2
    assert page.locator(f"{MEMORY_PLOT} path.js-line").count() >= 4
    assert "Anonymous" not in traces
    page.get_by_label("Anonymous and cache").check()
    assert "Anonymous" in memory_traces(page)


def test_kills_are_marked_and_keyed_even_on_a_phone(page, find_advice):
    page.set_viewport_size(PHONE)
    open_workload(page, find_advice(lambda each: "oom_killed" in each["findings"]), "?range=30d")
    assert memory_traces(page)["OOM kill"]["x"]
    expect(page.locator(".legend li", has_text="OOM kill").locator(".swatch")).to_be_visible()


def test_a_drag_fetches_finer_data_and_back_undoes_it(page, find_advice):
    open_workload(page, find_advice(bool))
    caption = page.locator("[data-caption]")
    expect(caption).to_contain_text("UTC · steps of 15 min")
    page.locator(MEMORY_PLOT).hover(position={"x": 500, "y": 100})
    page.mouse.down()
    box = page.locator(MEMORY_PLOT).bounding_box()
    page.mouse.move(box["x"] + 560, box["y"] + 100, steps=3)
    page.mouse.up()
    page.wait_for_url(re.compile(r"\?start=\d+&end=\d+"))
    drawn(page)
    expect(caption).to_contain_text("steps of 1 min")
    page.go_back()
    expect(caption).to_contain_text("steps of 15 min")
    page.get_by_role("link", name="24h").click()
    page.wait_for_url("**/?range=24h")


def test_one_crosshair_reads_all_charts_by_keyboard(page, find_advice):
    open_workload(page, find_advice(bool))
    page.get_by_role("group", name="Memory chart").press("ArrowLeft")
    memory, cpu = (page.locator(f"[data-chart={name}] .readout p").all_inner_texts() for name in ("memory", "cpu"))
    assert memory[0] == cpu[0]
    assert memory[0].endswith("UTC")
    assert memory[1].endswith("MiB")
    assert cpu[1].endswith("cores")


def test_gaps_stay_open_and_a_far_ask_leaves_use_readable(page, find_advice):
    columns = {"memory_mean_bytes": [2**27, 2**27, None, 2**27, None], "memory_ask_bytes": [2**33] * 5}
    chart = {"start": 0, "end": 25, "step_seconds": 5, "time": [0, 5, 10, 15, 20], "starts": [], "oom_kills": []}
    page.route("**/chart/", lambda route: route.fulfill(json=chart | {"columns": columns, "range": ""}))
    open_workload(page, find_advice(lambda each: each["memory_bytes"] and each["memory_bytes"] < 2**33))
    plot = page.locator(MEMORY_PLOT)
    assert memory_traces(page)["Mean"]["y"] == [128, 128, None, 128, None]
    expect(plot.locator(".point")).to_have_count(1)
    expect(page.get_by_text("8,192 MiB (off the scale)")).to_be_visible()
    assert plot.evaluate("plot => plot.layout.yaxis.range[1]") < 4 * 128
    page.get_by_label("Full scale").check()
    assert plot.evaluate("plot => plot.layout.yaxis.range[1]") > 8192


def test_charts_refresh_by_themselves(page, find_advice):
    page.clock.install()
    open_workload(page, find_advice(bool), "?range=15m")
    with page.expect_response("**/chart/?range=15m") as refreshed:
        page.clock.fast_forward(6000)
    assert refreshed.value.ok


def test_every_start_is_drawn_by_age(page, find_advice):
    advice = find_advice(lambda each: each["workload_name"] == "catalog/cache")
    starts = page.request.get(f"/api/v1/workloads/{advice['workload']}/explanation/").json()["starts"]
    open_workload(page, advice)
    expect(page.locator("[data-starts=memory_bytes] path.js-line")).to_have_count(len(starts))
    drawn_peak = page.locator("[data-starts=memory_bytes] .plot").evaluate(
        "plot => Math.max(...plot.data.flatMap((each) => each.y))"
    )
    assert drawn_peak == advice["startup"]["memory_bytes"] / 2**20
