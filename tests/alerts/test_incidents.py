"""The messages that a running service sends."""

from contextlib import closing

import pytest

from prefixwatch.collector.polls.admin_api import AdminApi
from prefixwatch.collector.polls.pulling import VENDORS, Pull
from prefixwatch.core.clock import DAY, HOUR
from prefixwatch.service.reporting import queue_due_reports
from tests.support.alerting import alerting, calls
from tests.support.loopback import loopback
from tests.support.records import at, send
from tests.support.usage_api import KEY, UsageApi


def breaking(*templates, **fields):
    """They break after ten minutes, and are mended after twenty."""
    times = range(0, 1800, 2)
    return [r for n in templates for r in calls(times, lambda t: not 600 <= t < 1200, n, **fields)]


def summary(messages):
    return [(each["type"], sorted(a["template"] for a in each["alerts"])) for each in messages]


def test_templates_that_break_together_are_one_message_and_one_recovery():
    with alerting(public_url="https://watch.example") as live:
        messages = live.run(breaking("a", "b & c"), 540, 1800)
        listed = live.api.get("/v1/alerts")
    assert summary(messages) == [(f"alert.{k}", ["a", "b & c"]) for k in ("firing", "resolved")]
    links = {alert["link"] for alert in messages[0]["alerts"]}
    assert "https://watch.example/dashboard/template?template=b+%26+c" in links
    assert messages[0]["severity"] == "critical"
    assert [alert["state"] for alert in listed["alerts"]] == ["resolved"] * 2
    assert listed["channels"][0]["sent"] == 2


def test_templates_that_were_always_low_come_as_one_digest():
    rows = [row for n in (2, 3, 9) for row in calls(range(0, 600, n), lambda t: 0.1, f"t{n}")]
    with alerting() as live:
        assert summary(live.run(rows, 0, 630)) == [("alert.digest", ["t2", "t3", "t9"])]


def test_old_history_pages_nobody():
    with alerting() as live:
        assert live.run(calls(range(600), lambda t: 0), 86_400, 86_700) == []


def test_a_silence_holds_a_message_until_it_ends():
    with alerting() as live:
        live.clock.now = at(600)
        live.api.post("/v1/alerts/silences", {"duration": "5m", "template": "a*"})
        rows = breaking("app")
        assert live.run(rows, 540, 870) == []
        assert live.api.get("/v1/alerts")["alerts"][0]["silenced"]
        assert summary(live.run(rows, 870, 960)) == [("alert.firing", ["app"])]


def test_thresholds_and_routes_follow_templates_and_tags():
    with loopback() as care:
        settings = {
            "channels": {"care": {"webhook_url": care.url}},
            "alerts": [
                {"template": "batch-*", "off": ["hit_rate", "hit_rate_fall"]},
                {"tags": {"team": "care"}, "channels": ["care"]},
            ],
        }
        with alerting(**settings) as live:
            rows = breaking("batch-1", "app") + breaking("support", tags={"team": "care"})
            assert summary(live.run(rows, 540, 750)) == [("alert.firing", ["app"])]
    assert summary(each.json() for each in care.received) == [("alert.firing", ["support"])]


def test_an_admin_key_alone_gives_an_alert_and_a_report():
    with alerting(usage_labels=[{"api_key": "apikey_1", "template": "bot"}]) as live:
        account = UsageApi(live.clock)
        account.hit_rate = lambda hour: 0.2 if hour >= at(0) - 2 * HOUR else 0.9
        with (
            loopback(account) as host,
            closing(AdminApi(VENDORS["anthropic"], KEY, host.url)) as api,
        ):
            Pull(api, live.api, at(0)).run(at(0) - 8 * DAY)
        live.run([], 30, 150)
        queue_due_reports(live.service)
        alert, report = live.delivered()
    assert (alert["template"], alert["before"], alert["value"]) == ("bot", 0.9, 0.2)
    figures = report["data"]
    assert figures["total"]["cost"] > 0
    assert figures["total"]["wasted_write_cost"] is None
    assert figures["providers"][0]["billed_cost"] > 0


@pytest.mark.parametrize(("minutes", "wait"), [(range(60), 30), ([5, 25, 45] * 8, 90)])
def test_a_silent_source_is_reported_and_a_bursty_one_gets_longer(minutes, wait):
    times = sorted(
        hour * 3600 + minute * 60 + second
        for hour in range(30)
        for second, minute in enumerate(minutes)
    )
    due = times[-1] + wait * 60
    with alerting() as rig:
        rig.clock.now = at(times[-1])
        send(rig.api, calls(times, lambda t: 1, source="app"))
        rig.run([], times[-1], times[-1] + 30)
        assert rig.run([], due - 120, due - 30) == []
        [message] = rig.run([], due, due + 300)
        assert "source_silent" in str(message)
