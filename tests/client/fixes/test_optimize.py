import asyncio
import json
import threading
import time

import anthropic
import openai
import pytest

import prefixwatch
from tests.support.faults import FAULTS, SYSTEM, as_chat, changed, shuffled_tools
from tests.support.loopback import loopback
from tests.support.optimized import simulated_host
from tests.support.sdks import WAYS, bedrock_client, reply_to
from tests.support.workloads import (
    MORE,
    RULES,
    TOOLS,
    chats,
    clock,
    questions,
    request,
    said,
    static,
    with_clock,
)

THOUGHT = {"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}


def sent_through(monkeypatch, calls, **options):
    with simulated_host(monkeypatch) as host:
        host.play(prefixwatch.optimize(host.client(), **options), calls)
        return [each.json() for each in host.received]


@pytest.mark.parametrize("way", WAYS, ids=str)
def test_every_sdk_gives_the_same_answer_when_optimized(way, records):
    with loopback(reply_to) as provider:
        bare = way.ask(provider.url, prompt=RULES)
        for _ in range(3):
            assert way.ask(provider.url, prefixwatch.optimize, prompt=RULES) == bare
    assert len(records()) == 3


def test_a_healthy_app_is_sent_as_it_is(monkeypatch, records):
    calls = changed(lambda n, _: {"tools": TOOLS[::-1]})
    assert sent_through(monkeypatch, calls, relocate=True) == [body for _, body in calls]


def test_the_switch_stops_all_rewriting(monkeypatch, records):
    monkeypatch.setenv("PREFIXWATCH_OPTIMIZE", "off")
    calls = chats(with_clock, 3)
    assert sent_through(monkeypatch, calls, relocate=True) == [body for _, body in calls]
    assert len(records()) == len(calls)


def test_a_refused_rewrite_is_sent_once_as_it_was_and_the_fix_stops(monkeypatch, records):
    def refuses(body):
        return "cache_control" in json.dumps(body) and "cache_control: not permitted"

    calls = chats(static, 3)
    with simulated_host(monkeypatch, refuses) as host:
        host.play(prefixwatch.optimize(host.client()), calls)
    assert len(host.received) == len(calls) + 1
    assert not any(row.get("fixes") for row in records())


def test_the_apps_own_error_reaches_it(monkeypatch, records):
    with simulated_host(monkeypatch, lambda body: len(body["messages"]) > 4 and "too long") as host:
        client = prefixwatch.optimize(host.client())
        with pytest.raises(anthropic.BadRequestError, match="too long"):
            host.play(client, chats(static, 1))
        host.play(client, chats(static, 1, 2))
    assert "markers" in records()[-1]["fixes"]


def test_nothing_before_signed_thinking_changes_from_turn_to_turn(monkeypatch, records):
    calls = []
    for number in range(4):
        system, messages = with_clock(number, number * 60), [said("user", f"Task {number}")]
        tools = shuffled_tools(number, None)
        for turn in range(3):
            body = request(system, messages, model="claude-fable-5-2", **tools)
            calls.append((number * 60 + turn * 10, body))
            messages = [*messages, said("assistant", THOUGHT, "Next?"), said("user", "Go on.")]

    def unmarked(body):
        return json.dumps(body).replace(', "cache_control": {"type": "ephemeral"}', "")

    sent = [json.loads(unmarked(each)) for each in sent_through(monkeypatch, calls, relocate=True)]
    for (_, given), before, after in zip(calls[1:], sent, sent[1:], strict=False):
        assert after["messages"] == given["messages"]
        if len(given["messages"]) > 1:
            assert (after["system"], after["tools"]) == (before["system"], before["tools"])


def test_declared_text_moves_from_the_first_call(monkeypatch, records):
    system = f"{RULES}\nPlan: {prefixwatch.dynamic('gold')}\n{MORE}"
    [sent] = sent_through(monkeypatch, [(0, request(system, [said("user", "Hi")]))], relocate=True)
    static_text, moved = (part["text"] for part in sent["system"])
    assert static_text == f"{RULES}\n[see context 1 below]\n{MORE}"
    assert moved == "[context 1]\nPlan: gold"


def test_declared_text_in_a_tool_reaches_the_model_without_its_signs(monkeypatch, records):
    plain = {"name": "find", "description": "Plan: gold", "input_schema": {"type": "object"}}
    declared = plain | {"description": f"Plan: {prefixwatch.dynamic('gold')}"}
    [sent] = sent_through(
        monkeypatch, [(0, request(RULES, [said("user", "Hi")], tools=[declared]))]
    )
    assert sent["tools"] == [plain]


def test_the_date_stays_for_a_task():
    with prefixwatch.task("late-night"):
        assert prefixwatch.today() == prefixwatch.today()
        assert prefixwatch.today().isoformat() == time.strftime("%Y-%m-%d")


def test_a_holdout_leaves_whole_conversations_untouched(monkeypatch, records):
    calls = chats(static, 40, 3, apart=70)
    sent, rows = sent_through(monkeypatch, calls, holdout=0.25), records()
    held = {row["conversation"] for row in rows if "holdout" in row["fixes"]}
    assert 4 <= len(held) <= 16
    for row, body, (_, given) in zip(rows, sent, calls, strict=True):
        assert ("holdout" in row["fixes"]) == (row["conversation"] in held)
        assert body == given or row["conversation"] not in held


def test_a_cold_fan_out_waits_for_its_first_call(records):
    answered, early = threading.Event(), []

    def answer(received):
        if not answered.is_set():
            early.append(received)
            time.sleep(0.5)
            answered.set()
        return reply_to(received)

    async def fan_out(url):
        client = anthropic.AsyncAnthropic(base_url=url, api_key="dummy")
        async with prefixwatch.optimize(client, stagger=True):
            bodies = (body for _, body in questions(6, system=SYSTEM))
            await asyncio.gather(*(client.messages.create(**body) for body in bodies))

    with loopback(answer) as provider:
        asyncio.run(fan_out(provider.url))
    assert (len(early), len(provider.received)) == (1, 6)
    assert sum("stagger" in row.get("fixes", ()) for row in records()) == 5


@pytest.mark.parametrize(
    ("provider", "model", "field"),
    [
        ("openai", "gpt-6.1-sol", "prompt_cache_breakpoint"),
        ("openai", "gpt-5", "prompt_cache_key"),
        ("openrouter", "anthropic/claude-sonnet-4.6", "cache_control"),
        ("vllm", "qwen3", "x-session-id"),
        (None, "gpt-6.1-sol", None),
    ],
)
def test_a_host_gets_only_its_own_dialect(provider, model, field, records):
    calls = list(as_chat(chats(static, 2, 3), model))
    with loopback(reply_to) as host:
        client = openai.OpenAI(base_url=host.url, api_key="dummy")
        for _, body in calls:
            prefixwatch.optimize(client, provider=provider).chat.completions.create(**body)
    last = host.received[-1]
    assert field in f"{last.headers}{last.json()}" if field else last.json() == calls[-1][1]


def test_an_unstable_cache_key_is_held_to_one(records):
    with loopback(reply_to) as host:
        client = openai.OpenAI(base_url=host.url, api_key="dummy")
        for _, body in FAULTS["cache_key"][0]()[:15]:
            prefixwatch.optimize(client, provider="openai").chat.completions.create(**body)
    assert len({each.json()["prompt_cache_key"] for each in host.received[-8:]}) == 1


def test_a_clock_does_not_change_the_cache_key_and_named_examples_stay(records):
    examples = [{"role": "system", "name": name, "content": MORE} for name in ("asker", "answerer")]
    tools = [{"type": "function", "function": {"name": "search"}}]
    with loopback(reply_to) as host:
        client = openai.OpenAI(base_url=host.url, api_key="dummy")
        prefixwatch.optimize(client, provider="openai", relocate=True)
        for n in range(5):
            messages = [{"role": "system", "content": clock(n)}, *examples, said("user", "Hi")]
            client.chat.completions.create(model="gpt-5", messages=messages, tools=tools)
    assert len({each.json()["prompt_cache_key"] for each in host.received}) == 1
    assert host.received[-1].json()["messages"] == messages


def test_several_stable_orders_of_tools_are_left_so(monkeypatch, records):
    sets = [TOOLS[:8], TOOLS[9:1:-1], TOOLS[4:]]
    calls = changed(lambda n, _: {"tools": sets[n // 5 % 3]})
    sent_through(monkeypatch, calls)
    assert not any("tool_order" in row.get("fixes", ()) for row in records())


def test_bedrock_gets_cache_points(records):
    with loopback(reply_to) as host:
        client = prefixwatch.optimize(bedrock_client(host.url, "dummy"))
        for question in ("One?", "Two?"):
            messages = [{"role": "user", "content": [{"text": question}]}]
            model = "us.anthropic.claude-sonnet-4-6"
            client.converse(modelId=model, system=[{"text": RULES}], messages=messages)
    assert host.received[-1].json()["system"][1] == {"cachePoint": {"type": "default"}}


def test_a_preview_shows_the_rewrite_as_a_diff():
    diff = prefixwatch.preview(request(with_clock(0, 0), [said("user", "Hi")]), relocate=True)
    lines = diff.split("\n")
    assert any(line.startswith("-") and clock(0) in line for line in lines)
    assert any(line.startswith("+") and "[see context 1 below]" in line for line in lines)
    assert prefixwatch.preview(request("Be brief.", [said("user", "Hi")])) == "No change."
