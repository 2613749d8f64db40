import pytest
from playwright.sync_api import expect

from tests.support.browser import DESKTOP, PHONE, watched_page
from tests.support.site import wait_for

PAGES = [
    "/",
    "/workloads/",
    "/workloads/1/",
    "/workloads/1/request/",
    "/nodes/",
    "/nodes/1/",
    "/plans/",
    "/plans/new/",
    "/plans/2/",
    "/settings/prices/",
    "/changes/",
    "/changes/1/",
    "/changes/queue/",
    "/changes/rollouts/",
    "/settings/environments/1/changes/",
    "/audit/",
    "/account/",
    "/settings/people/",
    "/settings/tokens/",
    "/settings/approval/",
    "/sign-in/",
]
UNNAMED_CONTROLS = """() => [...document.querySelectorAll("a, button, input, select, textarea")]
    .filter((each) => each.checkVisibility() && !(each.textContent.trim() && each.matches("a, button")))
    .filter((each) => !each.ariaLabel && !each.labels?.length)
    .map((each) => each.outerHTML)"""
CONTRAST = """([text, background]) => {
    const luminance = (name) => {
        document.body.style.color = `var(--${name})`;
        const [r, g, b] = getComputedStyle(document.body).color.match(/\\d+/g).map((value) => value / 255)
            .map((value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4));
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    const ratio = luminance(text) / luminance(background);
    return Math.max(ratio, 1 / ratio);
}"""


def background(page):
    return page.evaluate("getComputedStyle(document.body).backgroundColor")


def overflow(page):
    return page.evaluate("document.documentElement.scrollWidth - innerWidth")


def test_every_page_fits_its_screen_and_names_its_controls(browser, as_admin):
    with watched_page(browser, **as_admin, viewport=PHONE) as page:
        for path in PAGES:
            assert page.goto(path).ok, path
            page.wait_for_selector("[aria-busy=true]", state="detached")
            expect(page.get_by_text("Simulated fleet.")).to_be_visible()
            assert page.evaluate(UNNAMED_CONTROLS) == [], path
            for width in (DESKTOP["width"], 1180, 820, PHONE["width"]):
                page.set_viewport_size(PHONE | {"width": width})
                wait_for(lambda: overflow(page) <= 0, 10, lambda: page.url)  # a chart redraws a moment later


def test_the_theme_follows_the_system_until_one_is_chosen(page):
    page.goto("/changes/")
    light = background(page)
    page.emulate_media(color_scheme="dark")
    assert background(page) != light
    page.get_by_role("button", name="Light theme").click()
    page.reload()
    assert background(page) == light
    expect(page.get_by_role("button", name="Light theme")).to_have_attribute("aria-pressed", "true")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_stands_out_from_its_background(page, scheme):
    page.emulate_media(color_scheme=scheme)
    page.goto("/changes/")
    tones = ["accent", "good", "warning", "danger"]
    pairs = [(text, ground) for text in ["text", "muted", *tones] for ground in ("page", "surface", "sunken")]
    pairs += [(tone, f"{tone}-soft") for tone in tones] + [("on-accent", "accent")]
    assert [pair for pair in pairs if page.evaluate(CONTRAST, list(pair)) < 4.5] == []


def test_the_api_reference_renders(page):
    page.goto("/changes/")
    page.locator(".menu summary").click()
    page.get_by_role("link", name="API reference").click()
    page.get_by_text("/api/v1/recommendations/", exact=True).wait_for()
    expect(page.get_by_text("Simulated fleet.")).to_be_visible()


def test_filters_and_sort_live_in_the_address(page):
    page.goto("/workloads/")
    page.get_by_label("Environment").select_option("qa")
    page.wait_for_url("**/workloads/?environment=qa")
    page.get_by_label("Search").fill("cache")
    page.keyboard.press("Enter")
    page.wait_for_url("**/workloads/?search=cache&environment=qa")
    page.get_by_role("link", name="Workload", exact=True).click()
    page.wait_for_url("**/workloads/?search=cache&environment=qa&sort=name")
    names = page.locator("tbody th a").all_inner_texts()
    assert names == sorted(names) != []
    assert all("cache" in name for name in names)
    page.get_by_role("link", name="Environment: qa").click()
    page.wait_for_url("**/workloads/?search=cache&sort=name")
