"""What the pages say of calls that lack a price, a count or another call to compare with."""

import json
import re
from datetime import date
from html import unescape

import httpx
import msgspec
import pytest
from streamlit.testing.v1 import AppTest

from prefixwatch.core.clock import DAY, HOUR, SECOND, to_datetime, wall_clock
from prefixwatch.dashboard import api
from prefixwatch.demo.provider import SimulatedProvider
from tests.support.processes import served
from tests.support.records import iso, record, request, simulate, text

PARIS_GOES_BACK = (48 * 24 - 8) * 3600


def script(title):
    from importlib import import_module

    from prefixwatch.dashboard.frame import Screen, show

    draw = getattr(import_module(f"prefixwatch.dashboard.screens.{title}"), f"draw_{title}")
    show(Screen(title, title, draw), [])


def page(url, title, **params):
    app = AppTest.from_function(script, args=(title,), default_timeout=120)
    app.secrets["api"] = url
    app.query_params.update(params)
    return app.run()


def html(app):
    assert not app.exception
    parts = (each.proto.body for each in app.main.get("html"))
    return " ".join(part for part in parts if not part.startswith(("<style", "<script")))


def words(app):
    return " ".join(unescape(re.sub("<[^>]*>", " ", html(app))).split())


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    provider, long_ago = SimulatedProvider(), -400 * DAY // SECOND
    tools = [{"name": "search", "description": "Finds. " * 900, "input_schema": {}}]

    def clocked(seconds, template="clocked"):
        body = request([text(f"It is {iso(seconds)}.", "5m")], tools=tools)
        return simulate(provider, seconds, body, template=template)

    rows = [
        record(long_ago, template="old"),
        record(template="mixed", task="t"),
        record(1, template="mixed", task="t", model="our-own"),
        *(record(n, template="silent", uncached=5000, cache_read=None) for n in range(3)),
        simulate(provider, 0, request([text("Be brief. " * 900, "5m")]), template="once"),
        *map(clocked, range(0, 300, 30)),
        *(clocked(seconds, "mended") for seconds in range(600, 1500, 30)),
        record(4 * 3600, template="mended"),
        *(
            record(PARIS_GOES_BACK + seconds, template="night")
            for seconds in range(-3600, 3600, 60)
        ),
        record(-60, template="surge", cache_read=90),
        *(record(n, template="surge") for n in range(20)),
    ]
    with (
        served(PREFIXWATCH_DATA=str(tmp_path_factory.mktemp("awkward"))) as service,
        httpx.Client(base_url=service.url, trust_env=False, timeout=60) as client,
    ):
        assert not client.post("/v1/usage", content=msgspec.json.encode(rows)).json()["rejected"]
        client.get("/v1/stats").raise_for_status()
        yield service.url


def test_a_period_gives_the_year_of_both_its_ends_or_of_neither(url):
    today = to_datetime(wall_clock()).date().isoformat()
    drawn = words(page(url, "overview", since="2025-06-14", until=today))
    assert re.search(r"14 Jun 2025 to \d+ \w+ \d{4} ", drawn)


@pytest.mark.parametrize(
    ("title", "params"), [("template", {}), ("tasks", {}), ("tasks", {"task": "t"})]
)
def test_a_cost_that_leaves_out_unpriced_calls_says_so(url, title, params):
    drawn = words(page(url, title, template="mixed", since="all", **params))
    assert "out 1 request with no known price" in drawn.partition("What if")[0]


def test_unreported_reads_are_not_called_misses(url):
    drawn = words(page(url, "template", template="silent", since="all"))
    assert "Cache reads are not reported" in drawn
    assert "0.0%" not in drawn
    assert "No call reused" not in drawn


def test_a_prompt_that_was_sent_once_is_neither_stable_nor_unhooked(url):
    drawn = words(page(url, "template", template="once", since="all"))
    assert "no other to compare it with" in drawn
    assert "Stable" not in drawn
    assert "without the hooks" not in drawn


def test_a_clock_behind_long_tools_shows_in_the_static_stability(url):
    assert "Static, 0.0%" in words(page(url, "template", template="clocked", since="all"))
    assert "100.0% 0.0%" in words(page(url, "overview", template="clocked", since="all"))


def test_a_step_that_has_just_begun_is_drawn_if_it_is_busy(url):
    app = page(url, "overview", template="surge", since=iso(-24 * 3600), until=iso(60))
    layers = json.loads(app.get("vega_lite_chart")[0].proto.spec)["layer"]
    [line] = [layer for layer in layers if layer["mark"]["type"] == "line"]
    assert [row["y"] for row in line["data"]["values"]] == [0.9, 0]


def test_the_hour_that_the_clocks_repeat_is_not_drawn_over_itself(url):
    period = {"since": "2026-10-25T00:00Z", "until": "2026-10-25T02:00Z"}
    app = page(url, "overview", template="night", timezone="Europe/Paris", **period)
    layers = json.loads(app.get("vega_lite_chart")[0].proto.spec)["layer"]
    [line] = [layer for layer in layers if layer["mark"]["type"] == "line"]
    times = [row["x"] for row in line["data"]["values"]]
    assert times == list(range(times[0], times[0] + 2 * 3_600_000, 300_000))


def test_a_finding_that_goes_on_comes_before_a_dearer_one_that_has_stopped(url):
    drawn = words(page(url, "overview", since="all")).partition("Fix first")[2]
    assert drawn.index("clocked") < drawn.index("mended") < drawn.index("Stopped")


def test_clearing_the_filters_keeps_the_period_and_the_time_zone(url):
    app = page(url, "overview", model="gone", since="all", timezone="UTC")
    assert '"./overview?since=all&timezone=UTC">Clear them' in unescape(html(app))


def test_chosen_dates_carry_their_time_zone(url):
    app = page(url, "overview")
    app.session_state["filters"] = True
    app.run().date_input[0].set_value((date(2026, 9, 6), date(2026, 9, 7)))
    app.session_state["filters"] = True
    assert "UTC" in app.run().query_params["timezone"]


def test_a_renamed_template_has_its_calls_at_once(url, monkeypatch):
    monkeypatch.setattr(api, "_PATIENCE_SECONDS", 120)
    app = page(url, "template", template="old", since="all")
    app.text_input[0].set_value("new")
    [save] = [button for button in app.button if button.label == "Save"]
    assert "Renamed from old. Hit rate 0.0%" in words(save.click().run())


@pytest.fixture
def silenced(monkeypatch):
    """An API whose one source fell silent after its last call. Gives the silences asked of it."""
    now, silences = wall_clock(), []
    fired, last_call = (to_datetime(now - n * HOUR).isoformat() for n in (1, 2))
    alert = dict.fromkeys(("template", "since", "dollars_per_day", "fix", "silenced"))
    alert |= {"source": "app[eu]", "rule": "source_silent", "state": "firing", "fired": fired}
    alert |= {"severity": "warning", "summary": "It has gone quiet"}
    labels = {"template": [], "source": ["app[eu]"], "pending_records": 0}

    def answer(asked):
        if asked.method == "POST":
            silences.append(json.loads(asked.content) | {"id": 1, "until": fired})
        is_left_out = {"until", "template", "source"} & set(asked.url.params)
        alerts = {"alerts": [] if is_left_out else [alert], "silences": silences, "channels": []}
        rest = {"since": last_call, "until": last_call, "scope": "admin", "token": None}
        return httpx.Response(200, json=alerts | labels | rest | {"deliveries": []})

    client = httpx.Client(transport=httpx.MockTransport(answer))
    monkeypatch.setattr(api, "_client", lambda: client)
    api.forget()
    return silences


@pytest.mark.parametrize(
    ("params", "wanted"),
    [
        ({"since": "2026-01-01", "until": "2026-01-02"}, "Firing Warning app[eu]"),
        ({"source": "other"}, "Firing Warning app[eu]"),
        ({"since": "all"}, "Firing app[eu] It has gone quiet"),
        ({"template": "support"}, "The template filter hides 1 firing alert."),
    ],
)
def test_no_filter_passes_a_firing_alert_over_in_silence(silenced, params, wanted):
    assert wanted in words(page("http://127.0.0.1", "alerts", **params))


def test_silencing_a_source_spares_the_others_and_shows_its_name_as_typed(silenced):
    app = page("http://127.0.0.1", "alerts").menu_button[0].click("1h").run()
    assert [(each["template"], each["rule"]) for each in silenced] == [
        ("app[[]eu]", "source_silent")
    ]
    assert "app[eu] Silent source, until" in words(app)
