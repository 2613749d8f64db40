import pytest

from tests.support.browser import chromium, watched_page
from tests.support.site import Site


# Not for the session: Playwright's event loop would make Django refuse the database to later tests.
@pytest.fixture(scope="package")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(scope="package")
def demo(browser):
    with Site(command="demo") as site:
        yield site


@pytest.fixture(scope="package")
def as_admin(browser, demo):
    """The options of a page that is signed in."""
    with watched_page(browser) as page:
        page.goto(demo.link)
        return {"base_url": demo.url, "storage_state": page.context.storage_state()}


@pytest.fixture
def page(browser, as_admin):
    with watched_page(browser, **as_admin) as opened:
        yield opened


@pytest.fixture
def find_advice(page):
    """Gives the first recommendation in production that passes the test."""

    def find(test):
        listed = page.request.get("/api/v1/recommendations/?environment=production").json()["results"]
        return next(filter(test, listed))

    return find
