"""What the rules make of simulated histories."""

from random import Random

import pytest

from prefixwatch.core.clock import SECOND, parse_time
from tests.support.alerting import calls
from tests.support.records import START, iso, record, send
from tests.support.simulation import recorded
from tests.support.workloads import RULES, chats, clock, static

HOUR, DAY = 3600, 86_400


def replayed(api, rows):
    send(api, rows)
    alerts = api.get("/v1/alerts/replay")["alerts"]
    return [(a["rule"], a["state"], (parse_time(a["time"], 0) - START) / SECOND) for a in alerts]


def arrivals(per_hour, days=7):
    random, seconds = Random(per_hour), 0
    while (seconds := seconds + random.expovariate(per_hour / HOUR)) < days * DAY:
        yield seconds


def test_a_break_at_one_call_a_second_fires_within_two_minutes_and_resolves_once(api):
    rows = calls(range(3 * HOUR), lambda t: 0 if HOUR <= t < 2 * HOUR else 0.95)
    (rule, _, fired), (_, state, resolved) = replayed(api, rows)
    assert (rule, state) == ("hit_rate", "resolved")
    assert HOUR < fired <= HOUR + 120
    assert 2 * HOUR < resolved <= 2 * HOUR + 600


def test_a_quiet_template_is_judged_over_a_longer_window(api):
    [(rule, _, fired)] = replayed(api, calls(arrivals(4), lambda t: 0.97 * (t < 4 * DAY)))
    assert rule == "hit_rate"
    assert 4 * DAY < fired < 4.5 * DAY


@pytest.mark.parametrize(("per_hour", "hit_rate"), [(200, 0.95), (200, 0.87), (0.3, 0.9)])
def test_a_healthy_week_fires_nothing(api, per_hour, hit_rate):
    assert replayed(api, calls(arrivals(per_hour), lambda t: hit_rate)) == []


@pytest.mark.parametrize("hit_rate", [0.5, 0.79, 0.8, 0.82])
def test_a_steady_or_borderline_template_does_not_flap(api, hit_rate):
    states = [state for _, state, _ in replayed(api, calls(arrivals(100), lambda t: hit_rate))]
    assert states == ["firing"] or (states == [] and hit_rate > 0.78)


def test_short_prompts_and_unreported_reads_are_not_zero_percent(api):
    short = [record(t, template="short", uncached=300) for t in range(600)]
    unreported = [record(t, template="quiet", uncached=9000, cache_read=None) for t in range(600)]
    assert replayed(api, short + unreported) == []


def test_held_out_calls_fire_nothing(api):
    fixed = calls(range(600), lambda t: 1, fixes=["relocate", "treated"])
    assert replayed(api, [*fixed, *calls(range(0, 600, 2), lambda t: 0, fixes=["holdout"])]) == []


def test_a_sharp_fall_fires_above_the_threshold(api):
    def row(t):
        read = 19_800 if t < HOUR else 17_000
        return record(t, template="support", cache_read=read, uncached=20_000 - read)

    assert [each[0] for each in replayed(api, map(row, range(0, 2 * HOUR, 5)))] == ["hit_rate_fall"]


def test_a_source_that_stops_at_a_busy_time_is_silent(api):
    rows = [*calls(range(0, 2 * DAY, 60), lambda t: 1, source="app")]
    rows += calls(range(0, 3 * DAY, 600), lambda t: 1, "other", source="batch")
    [(rule, _, fired)] = replayed(api, rows)
    assert (rule, round((fired - 2 * DAY) / 60)) == ("source_silent", 30)


def tasks(api, cost, success, **fields):
    rows, outcomes = [], []
    for number, t in enumerate(range(0, 2 * DAY, 240)):
        own = {name: value(number) for name, value in fields.items()}
        rows.append(record(t, template="t", cache_read=20_000, output=cost(t), task=f"{t}", **own))
        outcomes.append({"task": f"{t}", "success": success(number), "time": iso(t)})
    send(api, outcomes, "tasks")
    return [rule for rule, _, _ in replayed(api, rows)]


def test_one_outage_does_not_hide_the_next(api):
    times = [t for t in range(0, 3 * DAY, 60) if not 0 < t - 30 * HOUR - 1500 < 3000]
    rows = [*calls(times, lambda t: 1, source="app"), record(4 * DAY, source="batch")]
    fired = [time for _, state, time in replayed(api, rows) if state == "firing"]
    assert round((fired[-1] - 3 * DAY) / 60) == 30


def test_a_pause_between_bursts_is_no_silence(api):
    starts = (hour * HOUR + minute * 60 for hour in range(40) for minute in (10, 40))
    times = [start + step for start in starts for step in range(25)]
    times = [time + 300 * (time > 30 * HOUR + 1200) for time in times]
    assert replayed(api, calls(times, lambda t: 1, source="batch")) == []


@pytest.mark.parametrize(("hours", "falls"), [(0.6, False), (6, True)])
def test_a_low_template_alerts_again_only_for_a_fall_beyond_luck(api, hours, falls):
    rows = calls(arrivals(60, 3), lambda t: 0.2 * (not 0 < t - 2 * DAY < hours * HOUR))
    assert ("hit_rate_fall" in [rule for rule, *_ in replayed(api, rows)]) == falls


def test_a_rise_in_cost_per_success_fires(api):
    assert tasks(api, lambda t: 500 if t < DAY else 3000, lambda n: True) == ["cost_per_success"]


@pytest.mark.parametrize(("harms", "rules"), [(True, ["fix_success"]), (False, [])])
def test_a_fix_that_lowers_success_fires(api, harms, rules):
    def fixes(number):
        return ["relocate", "treated"] if number % 5 else ["holdout"]

    def success(number):
        return number % 3 > 0 or (harms and number % 5 == 0)

    assert tasks(api, lambda t: 500, success, fixes=fixes) == rules


def test_an_alert_says_what_fell_since_when_why_and_what_it_costs(api):
    calls = chats(lambda n, t: f"{clock(t)}\n" * (t >= 1800) + RULES, 120, apart=20, marked=True)
    send(api, recorded(calls, template="support"))
    [alert] = api.get("/v1/alerts/replay")["alerts"]
    assert alert["before"] > 0.85 > 0.05 > alert["value"]
    assert alert["since"][:19] == iso(1800)[:19]
    assert (alert["cause"], alert["where"]) == ("volatile_system", "system[0] line 1 (timestamp)")
    assert {"prefix_stability", "static_stability"} <= set(alert["also"])
    assert alert["dollars_per_day"] > 100
    assert alert["severity"] == "critical"
    assert alert["fix"]


def test_a_template_that_cannot_reach_the_threshold_suggests_its_own(api):
    send(api, recorded(chats(static, 60, 1, apart=20, marked=True, size=3000), template="docs"))
    [alert] = api.get("/v1/alerts/replay")["alerts"]
    assert alert["suggested_threshold"] < alert["reachable_hit_rate"] < 0.6
