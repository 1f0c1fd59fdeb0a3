"""What a viewer can change: silences, test messages and names."""

import httpx

from prefixwatch.core.clock import SECOND, wall_clock
from tests.support.alerting import calls
from tests.support.browser import Visitor
from tests.support.loopback import loopback
from tests.support.processes import served, wait_for
from tests.support.records import START


def test_an_alert_is_silenced_a_channel_tested_and_a_template_renamed(browser):
    now = (wall_clock() - START) // SECOND
    with (
        loopback() as receiver,
        served(
            dashboard=True, PREFIXWATCH_WEBHOOK_URL=receiver.url, PREFIXWATCH_ALERT_INTERVAL="1"
        ) as service,
        httpx.Client(base_url=service.url, trust_env=False, timeout=60) as client,
    ):
        client.post("/v1/usage", json=list(calls(range(now - 200, now), lambda t: 0)))
        wait_for(lambda: receiver.received)
        visitor = Visitor(browser, service.url)
        page = visitor.page
        assert "under the threshold of 80.0%" in visitor.open("alerts")

        page.get_by_role("button", name="Silence").click()
        assert "Silenced for 1 hour" in visitor.click(page.get_by_text("For 1 hour"))
        assert client.get("/v1/alerts").json()["alerts"][0]["silenced"]
        assert "Nothing is silenced" in visitor.click(page.get_by_role("button", name="Lift"))
        visitor.click(page.get_by_role("button", name="Send a test"))
        assert "alert.test" in [each.json()["type"] for each in receiver.received]

        visitor.open("template?template=support")
        visitor.click(page.get_by_role("button", name="Rename"))
        page.get_by_label("New name").fill("help desk")
        visitor.click(page.get_by_role("button", name="Save"))
        assert [row["key"] for row in client.get("/v1/stats").json()["rows"]] == ["help desk"]
        assert page.locator("h1").inner_text() == "help desk"
