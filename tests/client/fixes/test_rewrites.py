"""What holds of every rewrite, on conversations of random shapes."""

import copy
import json
from collections import Counter
from typing import NamedTuple

from hypothesis import given, settings
from hypothesis import strategies as st

from prefixwatch.client.fixes.optimizer import Optimizer, Target
from prefixwatch.client.fixes.options import Options
from prefixwatch.client.labels import Labels
from prefixwatch.core.clock import SECOND
from prefixwatch.core.prompt import Kind
from prefixwatch.core.wire import format_named
from tests.support.workloads import MARKER, MORE, RULES, TOOLS, clock, filler, said, text, tool_step

HOSTS = [
    ("anthropic", "anthropic", "claude-sonnet-4-6"),
    ("anthropic", "anthropic", "claude-opus-4-8"),
    ("anthropic", "anthropic", "claude-fable-5-2"),
    ("converse", "bedrock", "us.anthropic.claude-sonnet-4-6"),
    ("chat", "openai", "gpt-6.1-sol"),
    ("chat", "openai", "gpt-5"),
    ("chat", "openrouter", "anthropic/claude-sonnet-4.6"),
    ("chat", None, "claude-sonnet-4-6"),
    ("responses", "openai", "gpt-6.1-sol"),
    ("responses", "openai", "gpt-6.2-sol"),
    ("gemini", "google", "gemini-2.5-flash"),
]


def in_format(api, model, system, tools, messages):
    if api == "anthropic":
        return {"model": model, "system": system, "tools": tools, "messages": messages}
    rules = [part["text"] for part in system]
    turns = [
        (message["role"], "\n".join(p.get("text") or json.dumps(p) for p in message["content"]))
        for message in messages
    ]
    if api == "converse":
        return {
            "system": [{"text": part} for part in rules],
            "toolConfig": {"tools": [{"toolSpec": tool} for tool in tools]},
            "messages": [{"role": role, "content": [{"text": words}]} for role, words in turns],
        }
    if api == "gemini":
        roles = {"user": "user", "assistant": "model"}
        return {
            "systemInstruction": {"parts": [{"text": part} for part in rules]},
            "tools": [{"functionDeclarations": tools}],
            "contents": [{"role": roles[r], "parts": [{"text": words}]} for r, words in turns],
        }
    spoken = [{"role": role, "content": words} for role, words in turns]
    if api == "responses":
        functions = [{"type": "function"} | tool for tool in tools]
        return {
            "model": model,
            "instructions": "\n".join(rules),
            "tools": functions,
            "input": spoken,
        }
    functions = [{"type": "function", "function": tool} for tool in tools]
    leading = [{"role": "system", "content": part} for part in rules]
    return {"model": model, "tools": functions, "messages": leading + spoken}


class Drawn(NamedTuple):
    target: Target
    calls: list

    def _repr_pretty_(self, printer, _):
        printer.text(f"calls to {self.target.model} in {self.target.wire.name}")


@st.composite
def conversations(draw):
    api, provider, model = draw(st.sampled_from(HOSTS))
    random = draw(st.randoms(use_true_random=True))
    has_clock, has_memory, shuffles, in_parts, marks = draw(st.tuples(*[st.booleans()] * 5))
    pause, calls = draw(st.sampled_from([5, 900])), []
    for number in range(2):
        messages = [said("user", filler(number, 100))]
        for turn in range(4):
            time = len(calls) * pause
            varying = [clock(time)] * has_clock + [
                "## Memory",
                filler(time, 23 * turn),
            ] * has_memory
            parts = [RULES, *varying, MORE]
            system = list(map(text, parts if in_parts else ["\n".join(parts)]))
            sent = copy.deepcopy(messages)
            if marks:
                places = [*system, *(part for message in sent for part in message["content"])]
                for part in random.sample(places, min(len(places), random.randint(1, 4))):
                    part["cache_control"] = MARKER
            tools = random.sample(TOOLS[:4], 4) if shuffles else TOOLS[:4]
            calls.append((time, in_format(api, model, system, tools, sent)))
            chat = [said("assistant", filler(time, 40)), said("user", filler((time, 1), 200))]
            messages += random.choice([chat, tool_step(time, 200, random.choice([1, 12]))])
    return Drawn(Target(format_named(api), model, "", provider, api == "anthropic"), calls)


def lines_in(prompt):
    values = (block.value for block in prompt.blocks)
    texts = (v if isinstance(v, str) else json.dumps(v, sort_keys=True) for v in values)
    return Counter(line for each in texts for line in each.split("\n") if line.strip())


def assert_valid(request, target):
    prompt = target.wire.read_prompt(request)
    assert len(prompt.markers) <= 4
    lengths = [marker.long for marker in prompt.markers]
    assert lengths == sorted(lengths, reverse=True)
    assert all(block.value.strip() for block in prompt.blocks if isinstance(block.value, str))
    if target.provider in (None, "google") or target.model == "gpt-5":
        assert not prompt.markers
    if target.provider is None:
        assert request.keys() == {"model", "tools", "messages"}
    for message in request["messages"] if target.is_anthropic_sdk else ():
        kinds = [part["type"] for part in message["content"] if isinstance(part, dict)]
        assert kinds == sorted(kinds, key=lambda kind: kind != "tool_result")


@settings(max_examples=150)
@given(conversations(), st.booleans())
def test_a_rewrite_is_valid_loses_nothing_mutates_nothing_and_is_idempotent(drawn, relocate):
    (target, calls), optimizer, twin = drawn, *(Optimizer(Options(relocate)) for _ in range(2))
    for seconds, request in calls:
        original, now = json.dumps(request), seconds * SECOND
        rewrite = optimizer.rewrite(request, target, Labels(), now)
        optimizer.settle(rewrite, True)
        assert json.dumps(request) == original
        assert_valid(rewrite.request, target)
        before, after = map(target.wire.read_prompt, (request, rewrite.request))
        assert not lines_in(before) - lines_in(after)
        if not relocate:
            read = (
                "".join(str(b.value) for b in p.blocks if b.kind is not Kind.TOOL)
                for p in (before, after)
            )
            assert len(set(read)) == 1
    for earlier, request in calls[:-1]:
        twin.settle(twin.rewrite(request, target, Labels(), earlier * SECOND), True)
    again = twin.rewrite(rewrite.request, target, Labels(), now).request
    assert json.dumps(again) == json.dumps(rewrite.request), rewrite.fixes
