"""Drives the dashboard in the Chromium on the PATH, and keeps it from leaving the machine."""

import shutil
from contextlib import contextmanager

import pytest

PAGES = {
    "Overview": "",
    "Template": "template",
    "Tasks": "tasks",
    "Alerts": "alerts",
    "Reports": "reports",
    "Sources": "sources",
}

_DRAWN = """() => document.querySelector('[data-test-script-state="notRunning"] .bar')
  && !document.querySelector('[data-stale="true"], [data-testid="stSkeleton"]')
  && [...document.querySelectorAll('.stVegaLiteChart')].every(c => c.querySelector('.marks path'))
"""


@contextmanager
def chromium():
    if not (path := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    from playwright.sync_api import sync_playwright

    # No name resolves, so a stray request is noted below and goes nowhere.
    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[offline])


class Visitor:
    def __init__(self, browser, url, **options):
        options = {"viewport": {"width": 1280, "height": 900}, "timezone_id": "UTC"} | options
        self.url, self.faults = url, []
        self.page = browser.new_page(**options)
        self.page.set_default_timeout(60_000)
        self.page.on("request", self._note_stray)
        self.page.on("websocket", self._note_stray)
        self.page.on("pageerror", lambda error: self.faults.append(str(error)))

    def _note_stray(self, request):
        if not request.url.replace("ws:", "http:", 1).startswith((self.url, "data:", "blob:")):
            self.faults.append(f"asked for {request.url}")

    def open(self, path=""):
        self.page.goto(f"{self.url}/dashboard/{path}", wait_until="commit")
        return self.drawn()

    def click(self, target):
        """Click something that makes Streamlit draw again, and give the page's new text."""
        # A quick run can start and end within one frame, so Streamlit's state may never show it.
        before = self.page.locator(".bar").get_attribute("data-drawn")
        target.click()
        self.page.locator(f'.bar:not([data-drawn="{before}"])').wait_for()
        return self.drawn()

    def follow(self, name):
        return self.click(self.page.get_by_role("link", name=name, exact=True).first)

    def tab(self, title):
        return self.click(self.page.locator(".bar nav a", has_text=title))

    def drawn(self):
        self.page.wait_for_function(f"() => ({_DRAWN})() || document.querySelector('.stException')")
        self.faults += self.page.locator(".stException").all_inner_texts()
        assert self.faults == []
        return self.page.locator(".stMain").inner_text()

    def card(self, title):
        heading = self.page.get_by_role("heading", name=title, exact=True)
        return self.page.locator('[class*="st-key-card-"]', has=heading)
