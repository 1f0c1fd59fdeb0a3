"""A workload for each cause of misses, with the place that its finding should name."""

from random import Random

from tests.support.workloads import (
    MARKER,
    MORE,
    RULES,
    TOOLS,
    chats,
    clock,
    filler,
    own_prompts,
    questions,
    request,
    said,
    static,
    tail_marked,
    text,
    tool,
    with_clock,
)

SYSTEM = [text(RULES, MARKER)]
CLOCK_LINE = RULES.count("\n") + 2


def changed(change, calls=None):
    """Healthy conversations, with each request changed as `change(number, request)` says."""
    calls = chats(static, marked=True) if calls is None else calls
    return [(time, body | change(number, body)) for number, (time, body) in enumerate(calls)]


def shuffled_tools(number, body):
    return {"tools": Random(number).sample(TOOLS, len(TOOLS))}


def moving_keys(number, body):
    return {"tools": [*TOOLS[:3], tool("run_job", Random(number).sample("abcdef", 6)), *TOOLS[3:]]}


def documents():
    known = [filler(("document", n), 900) for n in range(5)]
    for number in range(30):
        *parts, last = Random(number).sample(known, 5)
        asked = said("user", *parts, text(last, MARKER), filler(number, 30))
        yield number * 10, request(SYSTEM, [asked])


def long_turns():
    for number in range(6):
        messages = [said("user", filler(number, 100))]
        for turn in range(5):
            yield number * 120 + turn * 20, request(SYSTEM, tail_marked(messages))
            parts = (filler((number, turn, part), 60) for part in range(24))
            messages = [*messages, said("assistant", filler(turn, 30)), said("user", *parts)]


def fan_outs():
    for burst in range(5):
        shared = text(filler(("shared", burst), 4000), MARKER)
        for number in range(6):
            asked = said("user", shared, filler((burst, number), 30))
            yield burst * 60 + number * 0.01, request(SYSTEM, [asked])


def in_two_regions():
    calls = chats(static, marked=True, size=900)
    return [(*call, {"scope": f"region-{n % 5 // 3}"}) for n, call in enumerate(calls)]


def as_chat(calls, model="gpt-5"):
    """The same text in OpenAI's Chat format, with no markers."""

    def joined(content):
        return content if isinstance(content, str) else "\n".join(p["text"] for p in content)

    for time, body in calls:
        turns = [{"role": "system", "content": body["system"]}, *body["messages"]]
        messages = [turn | {"content": joined(turn["content"])} for turn in turns]
        tools = [{"type": "function", "function": each} for each in body.get("tools", ())]
        yield time, {"model": model, "messages": messages} | ({"tools": tools} if tools else {})


def clock_and_tools():
    return changed(shuffled_tools, chats(lambda n, t: f"{MORE}\n{clock(t)}\n{RULES}", marked=True))


_MODELS = ("claude-sonnet-4-6", "claude-sonnet-4-5")

FAULTS = {
    "volatile_system": (
        lambda: chats(with_clock, marked=True),
        f"system[0] line {CLOCK_LINE} (timestamp)",
    ),
    "tool_order": (lambda: changed(shuffled_tools), "tools["),
    "tools_changed": (
        lambda: changed(lambda n, _: {"tools": [*TOOLS, tool("run_job", [f"job_{n}"])]}),
        "tools[run_job]",
    ),
    "key_order": (lambda: changed(moving_keys), "tools[run_job]"),
    "document_order": (documents, "messages[0]"),
    "no_marker": (lambda: chats(static), "system[0]"),
    "marker_misplaced": (lambda: questions(system=RULES, marker=MARKER), "system[0]"),
    "lookback": (long_turns, "messages["),
    "history_edited": (
        lambda: chats(static, 4, 20, apart=400, window=9, marked=True, size=600),
        "messages[0] (dropped)",
    ),
    "params_changed": (
        lambda: changed(
            lambda n, _: {
                "tools": TOOLS,
                "thinking": {"type": "enabled", "budget_tokens": 2000 + n},
            }
        ),
        "thinking",
    ),
    "model_changed": (
        lambda: changed(
            lambda n, _: {"model": _MODELS[n % 5 // 3]}, chats(static, marked=True, size=900)
        ),
        "model",
    ),
    "route_changed": (in_two_regions, "scope"),
    "cache_key": (
        lambda: changed(lambda n, _: {"prompt_cache_key": f"k{n}"}, as_chat(chats(static))),
        "prompt_cache_key",
    ),
    "expired": (lambda: questions(30, 1200, system=SYSTEM), "the 5m TTL"),
    "parallel_write": (fan_outs, "messages[0]"),
    "one_shot": (lambda: chats(own_prompts, 30, 1, marked=True), "the last marker"),
}
