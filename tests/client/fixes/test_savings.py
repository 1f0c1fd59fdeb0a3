"""Every figure here is simulated."""

import pytest

import prefixwatch
from prefixwatch.client.fixes.options import Options
from tests.support.faults import FAULTS, as_chat
from tests.support.optimized import simulated_host
from tests.support.simulation import simulate
from tests.support.workloads import (
    MORE,
    OTHERS,
    RULES,
    agent,
    chats,
    filler,
    questions,
    tau_bench,
    with_clock,
)

RELOCATE = Options(relocate=True)
FIXED_BY = {
    "volatile_system": "relocate",
    "tool_order": "tool_order",
    "key_order": "key_order",
    "no_marker": "markers",
    "marker_misplaced": "markers",
    "lookback": "markers",
    "expired": "ttl",
    "one_shot": "markers",
}


@pytest.mark.parametrize("cause", FIXED_BY)
def test_a_cause_is_fixed_through_the_real_sdk(cause, monkeypatch, records):
    calls = list(FAULTS[cause][0]())
    with simulated_host(monkeypatch) as host:
        before = host.play(host.client(), calls)
    with simulated_host(monkeypatch) as host:
        client = prefixwatch.optimize(host.client(), relocate=cause == "volatile_system")
        after = host.play(client, calls)
    assert after["cost"] < (0.85 if cause == "one_shot" else 0.55) * before["cost"]
    assert any(FIXED_BY[cause] in row.get("fixes", ()) for row in records())


def test_the_agent_comes_within_three_points_of_the_hand_tuned_one():
    tuned = simulate(agent(5, tuned=True)).hit_rate
    assert simulate(agent(5)).hit_rate < 0.01
    assert simulate(agent(5), RELOCATE).hit_rate > tuned - 0.03 > 0.93


def test_tau_bench_comes_within_three_points_of_the_hand_tuned_one(test_data):
    tuned = simulate(tau_bench(test_data, tuned=True)).hit_rate
    assert simulate(tau_bench(test_data)).hit_rate == 0
    assert simulate(tau_bench(test_data), RELOCATE).hit_rate > tuned - 0.03 > 0.9


@pytest.mark.parametrize("options", [Options(), RELOCATE], ids=["default", "relocate"])
@pytest.mark.parametrize("name", OTHERS)
def test_no_workload_costs_more(name, options):
    calls = list(OTHERS[name]())
    assert simulate(calls, options)["cost"] <= 1.001 * simulate(calls)["cost"]


@pytest.mark.parametrize("name", [name for name in OTHERS if name.startswith("healthy")])
def test_a_healthy_app_costs_no_more_when_its_turns_go_to_different_processes(name):
    calls = list(OTHERS[name]())
    assert simulate(calls, RELOCATE, processes=3)["cost"] <= 1.001 * simulate(calls)["cost"]


def test_text_retrieved_for_each_turn_is_learned_across_quiet_hours():
    calls = chats(lambda n, t: f"{RULES}\n{filler((n, t), 2500)}\n{MORE}", apart=4000, marked=True)
    assert simulate(calls, RELOCATE)["cost"] < 0.55 * simulate(calls)["cost"]


def test_a_preamble_too_short_to_cache_is_not_split_off():
    calls = chats(
        lambda n, t: f"{RULES[:800]}\nTenant {n % 7}\n{MORE}", 90, 1, apart=8, marked=True
    )
    assert simulate(calls, Options(), processes=3)["cost"] <= 1.001 * simulate(calls)["cost"]


@pytest.mark.parametrize(
    ("model", "workload"),
    [("gpt-5", chats(with_clock)), ("gpt-6.1-sol", [*questions(system=RULES)])],
    ids=["automatic", "breakpoints"],
)
def test_openai_caches_gain_too(model, workload):
    calls = list(as_chat(workload, model))
    before, after = (simulate(calls, each, "chat", "openai") for each in (None, RELOCATE))
    assert before.hit_rate < 0.5
    assert after.hit_rate > 0.85
