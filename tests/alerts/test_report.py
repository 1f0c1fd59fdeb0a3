import pytest

from prefixwatch.core.clock import DAY, HOUR, MINUTE
from prefixwatch.service.reporting import queue_due_reports
from tests.support.alerting import alerting, calls
from tests.support.processes import run
from tests.support.records import at, send
from tests.support.simulation import recorded
from tests.support.workloads import chats, with_clock

WEEK = 7 * 86_400
NAME = "<script>alert(1)</script> <!channel> *a|b*"


def week(number, count=100, hit_rate=1, **fields):
    """Calls in the week of 2026-09-07, which is week 37, or in a later one."""
    return calls(range(number * WEEK, number * WEEK + count), lambda t: hit_rate, **fields)


@pytest.mark.parametrize(
    ("reason", "later"),
    [
        ("volume", {"count": 200}),
        ("caching", {"hit_rate": 0}),
        ("model_mix", {"model": "claude-opus-4-6"}),
    ],
)
def test_a_change_in_spend_is_put_down_to_its_reason(api, reason, later):
    send(api, [*week(0), *week(1, **later)])
    report = api.get("/v1/report", week="2026-W38")
    rise = pytest.approx(report["total"]["cost"] - report["previous"]["cost"], abs=0.001)
    nothing = dict.fromkeys(("volume", "model_mix", "caching"), pytest.approx(0, abs=0.001))
    assert report["change"] == nothing | {reason: rise, "total": rise}
    assert [each["template"] for each in report["movers"]] == ["support"]


def test_a_month_splits_by_team_and_owns_up_to_what_is_unpriced(api):
    send(api, [*week(0, tags={"team": "care"}), *week(1, model="unheard-of")])
    report = api.get("/v1/report", month="2026-09", split="team")
    assert [(row["key"], row["cost"]) for row in report["split"]["rows"]] == [
        ("care", pytest.approx(0.603)),
        (None, None),
    ]
    assert report["unpriced_share"] == 0.5


@pytest.mark.parametrize("format", ["html", "markdown", "slack"])
def test_a_name_stays_text_beside_its_finding(api, format):
    send(api, recorded(chats(with_clock, marked=True), template=NAME))
    text = api.request("GET", "/v1/report", params={"week": "2026-W37", "format": format}).text
    assert "&lt;script&gt;" in text
    assert "(timestamp)" in text
    assert not any(risky in text for risky in ("<script", "<!channel", "src=", "<link"))


def test_the_report_goes_out_once_at_local_nine_even_after_an_outage():
    def turn(time):
        live.clock.now = time
        queue_due_reports(live.service)
        return [each["data"]["period"]["key"] for each in live.delivered()]

    with alerting(timezone="America/New_York") as live:
        send(live.api, week(0))
        monday = at(WEEK) + 4 * HOUR
        assert turn(monday - MINUTE) == []
        assert turn(monday) == turn(monday + HOUR) == ["2026-W37"]
        assert turn(monday + 9 * DAY) == turn(monday + 10 * DAY) == ["2026-W37", "2026-W38"]


def test_the_command_writes_the_report_and_refuses_a_week_that_is_none():
    assert run("report", "--week", "2026-W37").stdout.startswith("# Weekly LLM cost report")
    assert "is not a week" in run("report", "--week", "37", status=2).stderr
