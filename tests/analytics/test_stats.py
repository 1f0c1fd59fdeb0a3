import pytest

from prefixwatch.demo.provider import SimulatedProvider
from prefixwatch.service.connection import ApiError
from tests.support.records import iso, record, request, send, simulate, total


def by(api, group, metric, **params):
    return {row["key"]: row[metric] for row in api.get("/v1/stats", by=group, **params)["rows"]}


def test_metrics_are_ratios_of_sums(api):
    send(
        api,
        [
            record(0, uncached=1000, cache_write=9000, output=200),
            record(1, uncached=1000, cache_read=9000),
            record(2, uncached=80_000, cache_read=None),
            record(3, uncached=5000, model="unknown"),
        ],
    )
    figures = total(api)
    input_cost = (82_000 * 3 + 9000 * 3.75 + 9000 * 0.3) / 1e6
    assert figures["hit_rate"] == 9000 / 25_000
    assert figures["cost"] == pytest.approx(input_cost + 200 * 15 / 1e6)
    assert figures["saved"] == pytest.approx(0.3 - input_cost)
    assert figures["effective_per_million"] == pytest.approx(input_cost * 10)
    assert (figures["unpriced_requests"], figures["prefix_stability"]) == (1, None)


def test_no_reported_reads_is_no_hit_rate(api):
    send(api, [record(cache_read=None)])
    assert by(api, "template", "hit_rate") == {"unlabelled/claude-sonnet-4-6": None}
    assert api.get("/v1/stats")["total"]["recoverable_cost"] is None


def test_the_worst_template_comes_first(api):
    reads = {"good": 90, "unknown": None, "bad": 1}
    send(api, [record(template=name, cache_read=read) for name, read in reads.items()])
    assert list(by(api, "template", "requests")) == ["bad", "good", "unknown"]


def test_stability_leaves_out_requests_with_no_predecessor_in_the_hour(api):
    provider, head = SimulatedProvider(), "x" * 5000
    calls = ((0, head), (60, head), (120, head + " 09:02"), (180, "other"), (4000, head))
    send(api, [simulate(provider, s, request(system), template="t") for s, system in calls])
    figures = total(api)
    assert (figures["prefix_stability"], figures["static_stability"]) == (2 / 3, 1 / 3)


def test_failed_tasks_count_in_the_cost_of_success_and_the_latest_outcome_wins(api):
    calls = (("won", "plan"), ("won", "act"), ("won", "act"), ("lost", "act"), ("open", "act"))
    send(
        api,
        [record(n * 3000, uncached=100_000, task=t, template=p) for n, (t, p) in enumerate(calls)],
    )
    outcomes = (("won", True, 9), ("won", False, 1), ("lost", False, 1))
    send(api, [{"task": t, "success": ok, "time": iso(s)} for t, ok, s in outcomes], "tasks")
    figures = total(api)
    assert [figures[f"tasks_{end}"] for end in ("succeeded", "failed", "unknown")] == [1, 1, 1]
    assert figures["cost_per_success"] == 1.2
    assert by(api, "template", "cost_per_success") == {"plan": 0.3, "act": 0.9}


def test_ranges_are_half_open_and_need_not_fall_on_the_hour(api):
    send(api, [record(seconds) for seconds in range(0, 5 * 3600, 600)])
    assert total(api, since=iso(600), until=iso(4 * 3600 + 600))["requests"] == 24
    assert total(api, since=iso(600), until=iso(1200))["requests"] == 1


@pytest.mark.parametrize(
    ("zone", "days"),
    [
        ("UTC", {"2026-09-07": 3}),
        ("Asia/Kolkata", {"2026-09-07": 1, "2026-09-08": 2}),
        ("Europe/Paris", {"2026-09-07": 2, "2026-09-08": 1}),
    ],
)
def test_days_are_local(api, zone, days):
    send(api, [record(time=f"2026-09-07T{time}:00Z") for time in ("18:29", "18:30", "22:00")])
    assert by(api, "day", "requests", timezone=zone) == days


def test_tags_group_and_select_whatever_their_names_hold(api):
    name = "a/b'\"~$"
    send(api, [record(0, tags={name: "x"}), record(1, tags={name: "y", "z": "1"}), record(2)])
    assert by(api, f"tag:{name}", "requests") == {"x": 1, "y": 1, None: 1}
    assert total(api, tag=f"{name}=y")["requests"] == 1


def test_response_cache_hits_are_not_added_to_provider_usage(api):
    send(api, [record(0), record(1, served_by="exact")])
    assert total(api)["requests"] == 1


@pytest.mark.parametrize(
    ("params", "hint"),
    [({"by": "colour"}, "tag:NAME"), ({"since": "lately"}, "7d"), ({"timezone": "x"}, "Paris")],
)
def test_a_bad_question_is_told_what_works(api, params, hint):
    with pytest.raises(ApiError, match=hint):
        api.get("/v1/stats", **params)


def test_pages_of_records_hold_each_call_once(api):
    send(api, [record(n // 3, id=str(n)) for n in range(20)])
    ids, since = [], "2020-01-01"
    while since:
        page = api.get("/v1/records", since=since, size=4)
        ids += [int(row["id"]) for row in page["records"]]
        since = page["next"]
    assert sorted(ids) == list(range(20))
