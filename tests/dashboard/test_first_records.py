"""The dashboard in a browser, from an empty store to one with awkward names in it."""

import csv
import subprocess

import httpx

from prefixwatch.core.clock import MINUTE, to_datetime, wall_clock
from tests.support.browser import PAGES, Visitor
from tests.support.processes import served
from tests.support.records import record

NAME = "=**a**  <b id=made>b</b> $c$ :red[d] ![e](/e) &amp; `f`"


def test_an_empty_store_says_how_to_send_a_record_and_names_then_show_as_typed(browser):
    with served(dashboard=True) as service:
        visitor = Visitor(browser, service.url)
        page = visitor.page
        assert "Send the first record" in visitor.open()
        for title in reversed(PAGES):
            visitor.tab(title)
            assert page.locator("[role=alert]").count() == 0
        command = page.locator("code", has_text="curl").inner_text()
        subprocess.run(["sh", "-c", command], check=True, capture_output=True)
        page.get_by_text("99.9%").first.wait_for()

        labels = dict.fromkeys(("template", "task", "conversation", "source", "scope"), NAME)
        now = to_datetime(wall_clock() - 2 * MINUTE).isoformat()
        rows = [
            record(time=now, model=model, cache_write=9000, tags={"release": NAME}, **labels)
            for model in (NAME, "claude-sonnet-4-6")
        ]
        with httpx.Client(base_url=service.url, trust_env=False, timeout=60) as client:
            client.post("/v1/usage", json=rows).raise_for_status()
            client.get("/v1/stats").raise_for_status()

        assert NAME in visitor.open("?since=24h")
        with page.expect_download() as download:
            visitor.card("Templates").get_by_role("button", name="CSV").click()
        with download.value.path().open(encoding="utf-8-sig", newline="") as lines:
            assert f"'{NAME}" in [row["Template"] for row in csv.DictReader(lines)]
        visitor.click(visitor.card("Templates").get_by_role("link", name="=**a**"))
        assert page.locator("h1").inner_text() == NAME
        for title in ("Sources", "Tasks"):
            assert visitor.tab(title).count(NAME) >= 3
            assert page.locator("#made").count() == 0
        visitor.click(visitor.card("Dearest tasks").locator("tbody a"))
        assert page.locator("h1").inner_text() == NAME
        assert "ScriptRunContext" not in service.log.read_text()
