import pytest
from msgspec.structs import replace

from tests.support.faults import (
    CLOCK_LINE,
    FAULTS,
    SYSTEM,
    as_chat,
    changed,
    clock_and_tools,
    shuffled_tools,
)
from tests.support.importing import import_paths
from tests.support.records import iso, request, send, text, total
from tests.support.simulation import recorded
from tests.support.workloads import OTHERS, agent, chats, clock, questions, static, with_clock

HEALTHY = {name: make for name, make in OTHERS.items() if name.startswith("healthy")} | {
    "an agent": lambda: agent(3, tuned=True),
    "a short prompt": OTHERS["a short prompt"],
    "one-off prompts": OTHERS["one-off prompts"],
}


del HEALTHY["healthy, five tenants"]  # Each tenant's line does cost a write.


def findings(api, calls, wire="anthropic", **labels):
    send(api, recorded(calls, wire, **labels))
    return api.get("/v1/findings")["findings"]


@pytest.mark.parametrize("cause", FAULTS)
def test_each_cause_ranks_first_in_its_workload_with_its_place(api, cause):
    workload, place = FAULTS[cause]
    first, *_ = findings(api, workload(), "chat" if cause == "cache_key" else "anthropic")
    assert first["cause"] == cause
    assert first["where"].startswith(place)
    assert first["lost_cost"] > 0
    assert first["fix"]


@pytest.mark.parametrize(
    ("calls", "cause"),
    [(chats(with_clock), "volatile_system"), (changed(shuffled_tools), "tool_order")],
    ids=["clock", "tools"],
)
def test_an_automatic_cache_has_causes_too(api, calls, cause):
    assert [each["cause"] for each in findings(api, as_chat(calls), "chat")] == [cause]


def test_two_faults_are_both_shown_and_share_the_loss(api):
    found = findings(api, clock_and_tools())
    assert {each["cause"] for each in found} == {"tool_order", "volatile_system"}
    stats = total(api)
    assert sum(each["lost_cost"] for each in found) == pytest.approx(stats["recoverable_cost"])
    assert stats["hit_rate"] < 0.05 < 0.9 < stats["reachable_hit_rate"]


@pytest.mark.parametrize("name", HEALTHY)
def test_healthy_traffic_gives_no_finding(api, name):
    assert findings(api, HEALTHY[name]()) == []


def test_a_healthy_automatic_cache_gives_no_finding(api):
    assert findings(api, as_chat(chats(static)), "chat") == []


def test_a_miss_of_an_unchanged_prefix_is_unexplained(api):
    records = recorded(questions(system=SYSTEM))
    for at in range(3, len(records), 4):
        records[at] = replace(records[at], cache_read=0, cache_write=records[at].cache_read)
    send(api, records)
    [found] = api.get("/v1/findings")["findings"]
    assert (found["cause"], found["requests"]) == ("unexplained", 10)


def test_a_finding_has_the_onset_and_the_release_that_came_with_it(api):
    calls = chats(lambda n, t: with_clock(n, t) if t >= 600 else static(n, t), marked=True)
    tagged = [
        (t, body, {"tags": {"release": "1.4.2" if t >= 600 else "1.4.1"}}) for t, body in calls
    ]
    [found] = findings(api, tagged, template="support")
    assert found["where"] == f"system[0] line {CLOCK_LINE} (timestamp)"
    assert found["since"][:16] == iso(600)[:16]
    assert (found["release"], found["ongoing"]) == ("1.4.2", True)


@pytest.mark.parametrize("fixed_calls", [0, 1])
def test_held_out_calls_do_not_make_a_fixed_fault_look_ongoing(api, fixed_calls):
    def asked(seconds, system):
        return seconds, request([text(system, "5m")], text(f"Question {seconds}"))

    calls = [asked(seconds, with_clock(0, seconds)) for seconds in range(0, 2000, 200)]
    held = [replace(each, fixes=("holdout",)) for each in recorded(calls, template="support")]
    after_a_lull = [asked(5000, with_clock(0, 0).replace(clock(0), "The time is given below."))]
    send(api, held + recorded(after_a_lull, template="support")[:fixed_calls])
    [found] = api.get("/v1/findings")["findings"]
    assert (found["cause"], found["requests"]) == ("volatile_system", 9)


@pytest.mark.parametrize(("fault", "cause"), [("expired",) * 2, ("volatile_system", "unexplained")])
def test_counts_alone_say_no_more_than_they_can(api, fault, cause):
    records = recorded(FAULTS[fault][0](), template="support")
    send(api, [replace(record, fingerprint=None) for record in records])
    assert [each["cause"] for each in api.get("/v1/findings")["findings"]] == [cause]


def test_repeats_of_whole_requests_suggest_the_response_cache(api):
    asked = list(questions(5, system=SYSTEM))
    found, *_ = findings(api, [(n * 10, asked[n % 5][1]) for n in range(60)])
    assert (found["cause"], found["requests"]) == ("repeated_request", 55)
    assert "ResponseCache" in found["client_fix"]


def test_real_transcripts_get_advice_that_their_owner_can_follow(api, test_data):
    import_paths(api, test_data / "transcripts" / "claude-code")
    dearest = api.get("/v1/findings")["findings"][0]["template"]
    api.post("/v1/templates/rename", {"template": dearest, "name": "my project"})
    found = api.get("/v1/findings")["findings"]
    assert found[0]["template"] == "my project"
    assert {each["cause"] for each in found} == {"expired", "unexplained"}
    assert all("session" in each["fix"] and not each["client_fix"] for each in found)
