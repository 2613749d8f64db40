"""The system's Chromium, driven by Playwright."""

import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

from playwright.sync_api import sync_playwright

from tests.support.needs import need

# Keeps Chromium itself off the network.
QUIET_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
DESKTOP = {"width": 1440, "height": 1000}
PHONE = {"width": 390, "height": 844}
PATIENCE_MS = 30_000


def chromium_path():
    """Skips the test where there is none."""
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    need(path, "Chromium")
    return path


@contextmanager
def chromium():
    path = chromium_path()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=QUIET_FLAGS)
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def watched_page(browser, **context_options):
    """A page with cookies of its own. Leaving it fails if it logged an error or asked anything of another host."""
    faults = []
    with browser.new_context(**{"viewport": DESKTOP} | context_options) as context:
        context.set_default_timeout(PATIENCE_MS)
        context.route(_is_outside, lambda route: (faults.append(f"requested {route.request.url}"), route.abort()))
        page = context.new_page()
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        yield page
    assert faults == []


def _is_outside(url):
    return urlsplit(url).hostname not in ("127.0.0.1", "localhost", "::1", None)
