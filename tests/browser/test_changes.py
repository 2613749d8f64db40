import re

from playwright.sync_api import expect

from tests.support.browser import PATIENCE_MS, watched_page


def poll(page):
    """Lets the page fetch itself twice, so that the first answer has surely been swapped in."""
    for _ in range(2):
        with page.expect_response(page.url):
            page.clock.run_for(10_000)


def test_a_selection_is_approved_watched_and_undone(page):
    page.goto("/")
    page.get_by_role("link", name="Changes").click()
    expect(page.get_by_role("button", name="Accept and approve")).to_be_disabled()
    page.get_by_label("Show").select_option("changes")
    page.wait_for_url("**/changes/queue/?show=changes")
    # Its nodes report every two seconds, since it is open. Other tests need change 1 to stay pending.
    page.get_by_role("row").filter(has_text="change 2 by").get_by_role("checkbox").check()
    expect(page.get_by_text("1 selected")).to_be_visible()
    page.get_by_role("button", name="Approve", exact=True).click()
    page.get_by_role("button", name="Approve 1").click()
    expect(page.get_by_role("heading")).to_have_text("1 of 1 done")
    page.locator("tbody th a").click()

    # From here on, the page follows by itself.
    expect(page.locator("#state")).to_have_text("Watching", timeout=3 * PATIENCE_MS)
    expect(page.locator(".read-back").first).to_have_text(page.locator("#summary .from-to strong").first.inner_text())
    expect(page.locator("#decision")).to_be_hidden()
    expect(page.get_by_text("The old numbers still fit.")).to_be_visible(timeout=PATIENCE_MS)
    page.get_by_role("button", name="Undo this change").click()
    expect(page.locator("#state")).to_have_text("Rolled back", timeout=3 * PATIENCE_MS)


def test_one_person_asks_and_another_approves(browser, page):
    page.goto("/settings/people/")
    page.get_by_label("Name").fill("second-person")
    page.get_by_label("Role", exact=True).select_option("approver")
    page.get_by_role("button", name="Add and get a link").click()
    link = page.locator(".copyable code").inner_text()

    entry = page.request.get("/api/v1/queue/?environment=qa&show=advice").json()["results"][-1]
    page.goto(f"/workloads/{entry['workload']}/")
    page.get_by_role("link", name="Choose the numbers").click()
    page.get_by_label("CPU weight", exact=True).fill("250")
    page.get_by_role("button", name="Preview").click()
    expect(page.locator("#review")).to_contain_text("250")
    page.get_by_role("button", name="Request change").click()
    page.wait_for_url(re.compile(r"/changes/\d+/"))
    expect(page.get_by_text("another person must approve")).to_be_visible()

    with watched_page(browser) as other:
        other.goto(link)
        other.goto(page.url)
        other.get_by_role("button", name="Approve").click()
    expect(page.locator("#summary")).to_contain_text("second-person", timeout=PATIENCE_MS)


def test_live_updates_keep_what_is_typed_and_where_the_focus_is(page):
    page.clock.install()
    page.goto("/changes/1/")
    page.get_by_label("Reason").fill("half a thou")
    poll(page)
    expect(page.get_by_label("Reason")).to_have_value("half a thou")
    expect(page.get_by_label("Reason")).to_be_focused()

    page.goto("/workloads/1/")
    node_link = page.locator("#instances a").first
    node_link.focus()
    page.locator("#instances").evaluate("region => region.dataset.outdated = ''")
    poll(page)
    expect(page.locator("#instances[data-outdated]")).to_have_count(0)
    expect(node_link).to_be_focused()


def test_a_page_whose_session_has_ended_goes_to_sign_in(page):
    page.goto("/changes/1/")
    page.context.clear_cookies()
    page.wait_for_url("**/sign-in/?next=/changes/1/")
    expect(page.get_by_role("heading")).to_have_text("Sign in")
