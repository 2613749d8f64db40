import re

from playwright.sync_api import expect

from tests.support.browser import PATIENCE_MS, watched_page


def poll(page):
    """Lets the page fetch itself twice, so that the first answer has surely been swapped in."""
    for _ in range(2):
        with page.expect_response(page.url):
            page.clock.run_for(10_000)


def quickly_changed_workload(page):
    """Nodes with an open change report every two seconds and the rest once a minute, so this prefers the first."""

    def get(path):
        return page.request.get(f"/api/v1/{path}").json()

    def nodes_of(pk):
        return {instance["node"] for instance in get(f"workloads/{pk}/")["instances"]}

    changing = {change["workload"] for change in get("changes/")["results"]}
    attentive = set().union(*map(nodes_of, changing))
    roomy = get("workloads/?environment=qa&verdict=over&kind=cgroup&sort=instances")["results"]
    free = [each for each in roomy if each["id"] not in changing and each["instance_count"]]
    plain = [each for each in free if not each["recommendation"]["findings"]]
    return next((each for each in plain if nodes_of(each["id"]) <= attentive), plain[0])


def test_one_person_asks_and_another_approves(browser, page):
    page.goto("/settings/people/")
    page.get_by_label("Name").fill("second-person")
    page.get_by_label("Role", exact=True).select_option("approver")
    page.get_by_role("button", name="Add and get a link").click()
    link = page.locator(".copyable code").inner_text()

    advice = quickly_changed_workload(page)["recommendation"]
    limit = f"{advice['memory_bytes'] // 2**20 + 1:,} MiB"
    page.goto(f"/workloads/{advice['workload']}/")
    page.get_by_label("New memory limit").fill(limit.replace(",", ""))
    page.get_by_role("button", name="Request change").click()
    page.wait_for_url(re.compile(r"/changes/\d+/"))
    expect(page.get_by_text("another person must approve")).to_be_visible()

    with watched_page(browser) as other:
        other.goto(link)
        other.goto(page.url)
        other.get_by_role("button", name="Approve").click()
        expect(other.locator("#summary")).to_contain_text("second-person")

    # The first page was never reloaded. A node may take a whole report interval to hear of the change.
    expect(page.locator("#state")).to_have_text("Done", timeout=3 * PATIENCE_MS)
    expect(page.locator("#steps td[data-label='Read back']").first).to_have_text(limit)
    expect(page.locator("#decision")).to_be_hidden()


def test_live_updates_keep_what_is_typed_and_where_the_focus_is(page):
    page.clock.install()
    page.goto("/changes/1/")
    page.get_by_label("Reason").fill("half a thou")
    poll(page)
    expect(page.get_by_label("Reason")).to_have_value("half a thou")
    expect(page.get_by_label("Reason")).to_be_focused()

    page.goto("/workloads/1/")
    page.get_by_label("New memory limit").fill("51")
    node_link = page.locator("#instances a").first
    node_link.focus()
    page.locator("#instances").evaluate("region => region.dataset.outdated = ''")
    poll(page)
    expect(page.locator("#instances[data-outdated]")).to_have_count(0)
    expect(page.get_by_label("New memory limit")).to_have_value("51")
    expect(node_link).to_be_focused()


def test_a_page_whose_session_has_ended_goes_to_sign_in(page):
    page.goto("/changes/1/")
    page.context.clear_cookies()
    page.wait_for_url("**/sign-in/?next=/changes/1/")
    expect(page.get_by_role("heading")).to_have_text("Sign in")
