"""Chromium on the console."""

from contextlib import contextmanager

import pytest
from service.parts import PATIENCE_S, program

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
DESKTOP = {"viewport": {"width": 1100, "height": 720}}
PHONE = {"viewport": {"width": 375, "height": 667}, "has_touch": True, "is_mobile": True}
NETWORK_FAULTS = ("abort", "cannot be reached", "dynamically imported")
COUNT_SOUNDS = """
    window.sounds = 0;
    const start = OscillatorNode.prototype.start;
    OscillatorNode.prototype.start = function () { window.sounds += 1; start.call(this); };
"""


@contextmanager
def chromium():
    path = program("chromium")
    playwright = pytest.importorskip("playwright.sync_api")
    playwright.expect.set_options(timeout=1000 * PATIENCE_S)
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=path, args=QUIET)
        try:
            yield browser
        finally:
            browser.close()


def click_on_picture(page, points, size_px):
    surface = page.get_by_label("Drawing surface")
    shown = surface.bounding_box()
    for x, y in points:
        surface.click(position={"x": x * shown["width"] / size_px[0], "y": y * shown["height"] / size_px[1]})


@contextmanager
def open_page(browser, **options):
    """In a browser profile of its own. Afterwards, no script may have failed, nor anything been asked of outside."""
    faults, requested = [], []
    with browser.new_context(**{"locale": "en-GB", "timezone_id": "UTC"} | options) as context:
        context.set_default_timeout(1000 * PATIENCE_S)
        context.add_init_script(COUNT_SOUNDS)
        context.on("weberror", lambda error: faults.append(str(error.error)))
        context.on("request", lambda request: requested.append(request.url))
        yield context.new_page()
    assert [fault for fault in faults if not any(words in fault for words in NETWORK_FAULTS)] == []
    assert [url for url in requested if not url.startswith(("http://127.0.0.1:", "data:"))] == []


def button(page, name):
    return page.get_by_role("button", name=name, exact=True).last


def open_tab(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
