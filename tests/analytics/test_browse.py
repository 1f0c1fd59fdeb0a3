import pytest

from prefixwatch.core.clock import DAY, parse_time
from tests.support.asgi import client_of
from tests.support.records import START, iso, record, send, total

HOUR = 3600


def points(api, **params):
    return api.get("/v1/series", **{"since": iso(-9 * HOUR)} | params)["points"]


def test_a_series_adds_up_to_the_total_whatever_the_step(api):
    send(api, [record(n * 1000, cache_read=n, cache_write=7 * n, output=n) for n in range(200)])
    period = {"since": iso(1234), "until": iso(150_000)}
    whole = total(api, **period)
    for step in ("5m", "90m", "1h", "3h", "1d", "7d"):
        found = points(api, step=step, timezone="America/New_York", **period)
        for name in ("requests", "cache_read", "cost", "wasted_write_tokens"):
            assert sum(point[name] for point in found) == pytest.approx(whole[name])


@pytest.mark.parametrize(
    ("zone", "step", "call", "span"),
    [
        ("Europe/Paris", "1d", "10-25T22:30", ("10-24T22:00", "10-25T23:00")),
        ("Europe/Paris", "1d", "10-25T23:30", ("10-25T23:00", "10-26T23:00")),
        ("Asia/Kolkata", "1d", "10-25T12:00", ("10-24T19:00", "10-25T19:00")),
        ("UTC", "7d", "10-25T12:00", ("10-19T00:00", "10-26T00:00")),
        ("America/New_York", "3h", "10-25T12:00", ("10-25T10:00", "10-25T13:00")),
    ],
)
def test_steps_follow_the_local_clock_and_say_where_they_end(api, clock, zone, step, call, span):
    clock.now = parse_time("2026-11-20", 0)
    send(api, [record(time=f"2026-{call}:00Z")])
    [point] = points(api, step=step, timezone=zone)
    assert (point["time"], point["until"]) == tuple(f"2026-{end}:00Z" for end in span)


def test_a_task_counts_once_in_a_step_that_holds_many_of_its_hours(api):
    send(api, [record(n * HOUR, task="t", uncached=1_000_000) for n in range(3)])
    send(api, [{"task": "t", "success": True}], "tasks")
    [point] = points(api, tasks=True)
    assert (point["tasks_succeeded"], point["cost_per_success"]) == (1, pytest.approx(9))
    assert points(api)[0]["tasks_succeeded"] is None


@pytest.mark.parametrize(
    "path", ["series?step=1m&since=30d", "series?step=0h", "calls", "sparklines?since=1d"]
)
def test_a_question_without_bounds_is_refused(service, path):
    with client_of(service) as client:
        assert client.get(f"/v1/{path}").status_code in (400, 422)


def test_sparklines_are_only_for_the_templates_asked_for(api):
    reads = {"a": 30, "b": 90, "c": 10}
    send(api, [record(template=name, cache_read=read) for name, read in reads.items()])
    lines = api.get("/v1/sparklines", of=["a", "b", "gone"], since=iso(-HOUR))["templates"]
    rates = {name: [point["hit_rate"] for point in line] for name, line in lines.items()}
    assert rates == {"a": [0.75], "b": [0.9], "gone": []}


def test_a_release_is_dated_by_its_first_call_and_the_first_of_all_is_none(api):
    calls = [
        (0, "1", "a"),
        (2 * HOUR + 5, "2", "a"),
        (2 * HOUR + 9, "1", "a"),
        (5 * HOUR, "2", "b"),
    ]
    send(api, [record(at, template=name, tags={"release": tag}) for at, tag, name in calls])
    assert api.get("/v1/releases")["releases"] == [{"release": "2", "time": "2026-09-07T11:00:05Z"}]
    assert api.get("/v1/releases", since=iso(2 * HOUR + 6))["releases"] == []
    assert api.get("/v1/releases", template="b")["releases"] == []


def test_choices_are_commonest_first_and_span_the_hours_with_calls(api):
    assert api.get("/v1/choices")["since"] is None
    rows = [record(60, template="rare", tags={"team": "x=y"})]
    send(api, rows + [record(2 * HOUR + n, template="usual", scope="prod") for n in range(2)])
    found = api.get("/v1/choices")
    assert (found["template"], found["scope"]) == (["usual", "rare"], ["prod"])
    assert found["tag"] == ["team=x=y"]
    assert (found["since"], found["until"]) == ("2026-09-07T09:00:00Z", "2026-09-07T12:00:00Z")


def test_tasks_are_banded_by_their_number_of_calls(api):
    steps = {"one": 1, "three": 3, "four": 4, "many": 70}
    send(api, [record(n, task=t, cache_read=10 * k) for t, k in steps.items() for n in range(k)])
    send(api, [record(5)])
    bands = api.get("/v1/tasks/steps")["steps"]
    assert [(b["fewest_steps"], b["most_steps"], b["tasks"]) for b in bands] == [
        (1, 1, 1),
        (3, 4, 2),
        (65, None, 1),
    ]
    assert bands[1]["hit_rate"] == 250 / 320


def test_the_dearest_tasks_come_with_their_latest_outcome_and_no_made_up_price(api):
    send(
        api,
        [
            record(0, task="cheap", conversation="c", template="a", uncached=1_000_000),
            record(1, task="dear", conversation="c", template="a", uncached=1_000_000),
            record(2, task="dear", template="b", uncached=1_000_000),
            record(3, task="dear", template="b", uncached=1_000_000),
            record(4, task="unpriced", model="home-made"),
        ],
    )
    ends = [{"task": "dear", "success": n == 0, "time": iso(10 + n)} for n in range(2)]
    send(api, ends, "tasks")
    tasks = api.get("/v1/tasks")["tasks"]
    assert [(t["task"], t["cost"], t["success"], t["templates"]) for t in tasks] == [
        ("dear", 9, False, ["b", "a"]),
        ("cheap", 3, None, ["a"]),
        ("unpriced", None, None, ["unlabelled/home-made"]),
    ]
    [conversation] = api.get("/v1/conversations")["conversations"]
    assert (conversation["conversation"], conversation["requests"]) == ("c", 2)


def test_a_write_is_wasted_only_once_it_has_expired(api, clock):
    send(api, [record(n, conversation="c", cache_write=5000 + n) for n in range(3)])
    clock.now = START + 60_000_000
    answer = api.get("/v1/calls", conversation="c", limit=2)
    assert answer["has_more"]
    assert [call["wasted_write_tokens"] for call in answer["calls"]] == [None, None]
    clock.now = START + DAY
    calls = api.get("/v1/calls", conversation="c")["calls"]
    assert [call["wasted_write_tokens"] for call in calls] == [5000, 5001, 5002]


def test_a_silent_source_is_listed_with_its_last_call(api):
    send(api, [record(7, source="old"), record(5 * HOUR + 3, source="new", model="home-made")])
    found = api.get("/v1/sources", since=iso(HOUR))
    assert [(s["source"], s["last_call"], s["requests"]) for s in found["sources"]] == [
        ("new", "2026-09-07T14:00:03Z", 1),
        ("old", "2026-09-07T09:00:07Z", 0),
    ]
    assert [(m["model"], m["input"]) for m in found["unpriced"]] == [("home-made", 10)]
