from playwright.sync_api import expect

from tests.browser.test_layout import UNNAMED_CONTROLS, overflow
from tests.capacity.uploads.files import usage_text
from tests.support.browser import PATIENCE_MS, PHONE, watched_page
from tests.support.site import Site


def send(page, columns):
    content = usage_text("app,at,rss", "512", hours_ago=range(20_000, 20_048)).encode()
    page.get_by_label("Usage file").set_input_files({"name": "export.csv", "mimeType": "text/csv", "buffer": content})
    page.get_by_label("Column mappings").fill(columns)
    page.get_by_role("button", name="Upload and import").click()


def test_a_slip_is_mended_and_the_page_follows_the_import(browser):
    with Site("--no-agent") as site, watched_page(browser, viewport=PHONE) as page:
        page.goto(site.link)
        page.get_by_role("link", name="Upload a file").click()
        assert page.evaluate(UNNAMED_CONTROLS) == []
        page.get_by_label("Shift it to end now").check()
        send(page, "workload=app\ntime=at\nmemory_bytes=rs:MiB")
        expect(page.get_by_role("alert")).to_contain_text("export.csv, line 1", timeout=PATIENCE_MS)
        assert overflow(page) <= 0

        expect(page.get_by_label("Shift it to end now")).to_be_checked()
        send(page, page.get_by_label("Column mappings").input_value().replace("rs:", "rss:"))
        expect(page.get_by_text("Imported 96 rows of 2 workloads.")).to_be_visible(timeout=PATIENCE_MS)
        page.get_by_role("link", name="Import history").click()
        expect(page.locator("#recent .badge")).to_have_text(["Done", "Failed"])
        assert overflow(page) <= 0
