"""The loop through the service: its plan, and the saving that it reports."""

import json
import os
import subprocess
import sys

import msgspec
import pytest

import prefixwatch
from prefixwatch.client.fixes.optimizer import Optimizer, Target
from prefixwatch.client.fixes.options import Options
from prefixwatch.client.labels import Labels
from prefixwatch.core.clock import HOUR
from prefixwatch.core.plan import Plan
from prefixwatch.core.wire.anthropic import FORMAT
from tests.support.faults import FAULTS
from tests.support.loopback import loopback
from tests.support.optimized import simulated_host
from tests.support.processes import served
from tests.support.records import at, iso, send
from tests.support.sdks import reply_to
from tests.support.simulation import recorded
from tests.support.workloads import MODEL, agent, chats, static, with_clock

APP = """
import sys, anthropic, prefixwatch
from prefixwatch.client.fixes import layer
client = prefixwatch.optimize(anthropic.Anthropic(base_url=sys.argv[1], api_key="dummy"))
[each.fetching.join() for each in layer._layers.values()]
schema = {"type": "object", "properties": {name: {"type": "string"} for name in set("wxyz")}}
tools = [{"name": n, "description": n * 900, "input_schema": schema} for n in set("abcdef")]
for question in ("One?", "Two?"):
    messages = [{"role": "user", "content": question}]
    client.messages.create(model="claude-sonnet-4-6", max_tokens=9, tools=tools, messages=messages)
assert prefixwatch.flush(30)
"""


def arm(calls, *fixes):
    """The records of five-turn conversations in one arm of a trial."""
    labels = ({"fixes": fixes, "conversation": f"{fixes}{n // 5}"} for n in range(len(calls)))
    labelled = [(*call, own) for call, own in zip(calls, labels, strict=True)]
    return recorded(labelled, scope=fixes[0], template="support")


def first_rewrite(api, clock, calls, options):
    """What a new process does with its first call, once the service has seen the others."""
    *earlier, (seconds, request) = calls
    send(api, recorded(earlier))
    clock.now = at(seconds)
    optimizer, text = Optimizer(options), api.request("GET", "/v1/plan").content
    assert b"Rule" not in text
    optimizer.plan = msgspec.json.decode(text, type=Plan)
    return optimizer.rewrite(request, Target(FORMAT, MODEL, "", "anthropic"), Labels(), clock.now)


@pytest.mark.parametrize(
    ("cause", "fix"),
    [("tool_order",) * 2, ("key_order",) * 2, ("no_marker", "markers"), ("expired", "ttl")],
)
def test_a_new_process_starts_out_right(api, clock, cause, fix):
    assert fix in first_rewrite(api, clock, list(FAULTS[cause][0]()), Options()).fixes


@pytest.mark.parametrize("relocate", [True, False])
def test_a_plan_chooses_only_among_the_fixes_that_are_allowed(api, clock, relocate):
    rewrite = first_rewrite(api, clock, list(agent(3)), Options(relocate))
    assert ("relocate" in rewrite.fixes) == relocate
    assert ("The current time" in json.dumps(rewrite.request["system"])) != relocate


def test_processes_with_different_hash_seeds_converge_on_one_prefix():
    with served() as service, loopback(reply_to) as provider:
        for seed in range(1, 6):
            environment = {"PYTHONHASHSEED": str(seed), "PREFIXWATCH_URL": service.url}
            command = [sys.executable, "-c", APP, provider.url]
            subprocess.run(command, env=os.environ | environment, check=True, timeout=120)
    tools = [
        json.dumps(
            [{k: v for k, v in tool.items() if k != "cache_control"} for tool in sent["tools"]]
        )
        for sent in (each.json() for each in provider.received)
    ]
    assert tools[0] != tools[2]
    assert len(set(tools[-4:])) == 1


def test_the_measured_saving_brackets_the_true_one(api, monkeypatch, records):
    calls = chats(with_clock, 60, 4, apart=30)
    with simulated_host(monkeypatch) as host:
        bare = host.play(host.client(), calls)["cost"]
    with simulated_host(monkeypatch) as host:
        client = prefixwatch.optimize(host.client(), relocate=True, holdout=0.25)
        true_saving = (bare - host.play(client, calls)["cost"]) * 3 / 1e6
    send(api, records())
    stats = api.get("/v1/stats")
    low, high = stats["total"]["fix_saved_interval"]
    assert stats["total"]["fix_saved_basis"] == "measured"
    assert 0.85 * true_saving < low < true_saving < high < 1.15 * true_saving
    [result] = api.get("/v1/findings")["fixes"]
    assert result["without"]["hit_rate"] < 0.05 < 0.85 < result["fixed"]["hit_rate"]


def test_held_out_calls_do_not_keep_a_fixed_fault_alive(api):
    broken = chats(with_clock, 60, marked=True)
    send(api, recorded(broken[:50], template="support"))
    send(api, arm(broken[50:], "holdout"))
    send(api, arm([(t + 1, b) for t, b in chats(static, 60, marked=True)[50:]], "treated"))
    ongoing = {each["cause"]: each["ongoing"] for each in api.get("/v1/findings")["findings"]}
    assert ongoing["volatile_system"] is False


def test_a_holdout_that_goes_cold_claims_no_saving(api):
    send(api, arm(chats(static, apart=900, marked=True), "holdout"))
    send(api, arm([(t + 1, b) for t, b in chats(static, 90, marked=True)], "split", "treated"))
    assert api.get("/v1/stats")["total"]["fix_saved"] is None


def test_without_a_holdout_the_saving_is_modelled_on_the_time_before(api):
    fixed = [(t + 7200, body, {"fixes": ("markers",)}) for t, body in chats(static, marked=True)]
    send(api, recorded(fixed, template="support"))
    assert api.get("/v1/stats")["total"]["fix_saved"] is None
    send(api, recorded(chats(static), template="support"))
    [row] = api.get("/v1/stats", since=iso(7200))["rows"]
    assert row["fix_saved"] == pytest.approx(row["saved"])
    assert (row["fix_saved_basis"], row["fix_saved_interval"]) == ("modelled", None)


def test_a_fix_that_costs_money_is_withdrawn(api, clock):
    send(api, arm(chats(with_clock), "holdout"))
    send(api, arm([(t + 1, b) for t, b in chats(with_clock, marked=True)], "markers", "treated"))
    clock.now = at(0) + HOUR
    assert [each["withdrawn"] for each in api.get("/v1/plan")["advice"]] == [["markers"]]
