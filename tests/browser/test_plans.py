import re

from playwright.sync_api import expect

from tests.support.browser import PATIENCE_MS


def test_from_a_question_to_plans_side_by_side(page):
    page.goto("/plans/")
    page.get_by_role("link", name="Ask your own question").click()
    page.get_by_label("Environment").select_option(label="qa")
    page.get_by_label("Every workload asks what is recommended").check()
    page.get_by_text("Add a new job").click()
    page.get_by_label("Memory for each").fill("900GiB")
    page.get_by_role("button", name="Work it out").click()
    expect(page.get_by_role("alert")).to_contain_text("more than any node has")

    page.get_by_label("Memory for each").fill("2GiB")
    page.get_by_role("button", name="Work it out").click()
    expect(page.locator("#state")).to_have_text("Fits", timeout=2 * PATIENCE_MS)
    expect(page.locator("#live")).not_to_have_attribute("hx-get", re.compile("."))
    expect(page.locator(".tile").first).to_contain_text(re.compile(r"18 → \d+\s+\d+ to drain"))
    expect(page.locator("#map h3")).to_have_text(["east", "north", "west"])
    expect(page.locator("#forecast .js-line").last).to_be_visible(timeout=PATIENCE_MS)

    page.get_by_role("link", name="Plans").first.click()
    page.get_by_label("Compare After the recommendations, with new job").check()
    page.get_by_label("Compare Today").check()
    page.get_by_role("button", name="Compare").click()
    page.wait_for_url(re.compile(r"/plans/compare/\?plan=\d+&plan=\d+$"))
    expect(page.get_by_role("row", name="Nodes today").locator(".differs")).to_have_text("≠ 60")
