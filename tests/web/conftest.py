import os
import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

# Generous, because other tests may have the cores. No test waits this long when all is well.
PATIENCE_MS = 90_000
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="package")
def browser():
    """One profile for all tests, so that Plotly is compiled once. Its zone is no strand's."""
    chromium = shutil.which("chromium")
    if chromium is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        screen = {"width": 1920, "height": 1080}
        yield browser.new_context(viewport=screen, timezone_id="America/Lima")
        browser.close()


class Tab:
    """A browser tab that keeps its console errors, and what it asked of anywhere else."""

    def __init__(self, page):
        self.page, self.errors, self.requests, self.home = page, [], [], ""
        page.set_default_timeout(PATIENCE_MS)
        page.on("console", lambda m: m.type in ("error", "warning") and self.errors.append(m.text))
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("request", lambda request: self.requests.append(request.url))

    def open(self, home, path=""):
        self.home = home
        self.page.goto(home + path)
        self.page.wait_for_selector("body[data-drawn]")
        return self.page

    def traces(self, panel, name):
        figure = self.page.locator(f'[data-panel="{panel}"]')
        return figure.evaluate("(chart, name) => chart.data.filter(t => t.name === name)", name)


@pytest.fixture
def tab(browser):
    """It must end with no console error, and no request to anywhere else."""
    page = browser.new_page()
    tab = Tab(page)
    yield tab
    page.close()
    assert tab.errors == []
    allowed = without_login(tab.home), "data:"
    assert [url for url in tab.requests if not without_login(url).startswith(allowed)] == []


def without_login(url):
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
