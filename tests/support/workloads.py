"""Traffic for judging the fixes: apps as they are often written, and as an expert would tune them.

A workload yields the time of each call, in seconds, and its request in Anthropic's format.
"""

import gzip
import json
from datetime import UTC, datetime
from random import Random

from prefixwatch.demo.prose import prose

MODEL = "claude-sonnet-4-6"
START = 1_790_000_000
MARKER = {"type": "ephemeral"}


def text(words, marker=None):
    return {"type": "text", "text": words} | ({"cache_control": marker} if marker else {})


def said(role, *parts):
    return {"role": role, "content": [text(p) if isinstance(p, str) else p for p in parts]}


def filler(seed, tokens):
    return prose(Random(str(seed)), tokens)


def clock(time):
    return f"The current time is {datetime.fromtimestamp(START + time, UTC):%Y-%m-%d %H:%M:%S} UTC."


def tool(name, properties=("query", "limit", "cursor")):
    schema = {"type": "object", "properties": {key: {"type": "string"} for key in properties}}
    return {"name": name, "description": filler(name, 140), "input_schema": schema}


TOOLS = [tool(f"tool_{number:02}") for number in range(14)]


def request(system, messages, **others):
    body = {"model": MODEL, "max_tokens": 64, "system": system, "messages": messages} | others
    return {key: value for key, value in body.items() if value}


def tail_marked(messages, *later):
    *earlier, last = messages
    *parts, end = last["content"]
    return [*earlier, said(last["role"], *parts, end | {"cache_control": MARKER}, *later)]


def tool_step(seed, tokens=400, calls=1):
    ids = [f"call_{seed}_{n}" for n in range(calls)]
    uses = [
        {"type": "tool_use", "id": id, "name": "tool_00", "input": {"query": id, "limit": "5"}}
        for id in ids
    ]
    results = [
        {"type": "tool_result", "tool_use_id": id, "content": filler(id, tokens)} for id in ids
    ]
    return [said("assistant", filler(seed, 40), *uses), said("user", *results)]


def agent(tasks=10, tuned=False, marked=True):
    """20,000 tokens of system prompt with a clock and working memory in their middle."""
    first, second, random = filler("first", 10_000), filler("second", 10_000), Random(1)
    for task in range(tasks):
        messages, notes = [said("user", filler(f"task {task}", 100))], []
        for step in range(26):
            time = task * 240 + step * 8
            state = "\n".join([clock(time), "", "## Working memory", *notes])
            if tuned:
                system = [text(f"{first}\n\n{second}", MARKER)]
                yield time, request(system, tail_marked(messages, state), tools=TOOLS)
            else:
                system = [text(f"{first}\n\n{state}\n\n{second}", marked and MARKER)]
                tools = random.sample(TOOLS, len(TOOLS))
                sent = tail_marked(messages) if marked else messages
                yield time, request(system, sent, tools=tools)
            messages = messages + tool_step(f"{task}_{step}")
            notes = [*notes, f"- Step {step}: {filler((task, step), 23)}"][-8:]


def tau_bench(data, tuned=False, marked=False):
    """The airline conversations of tau-bench (Sierra Research, MIT licence), with a live clock."""
    time = 0
    with gzip.open(data / "trajectories" / "tau-bench-airline.jsonl.gz") as file:
        for line in file:
            policy, *turns = json.loads(line)["messages"]
            frozen = "The current time is 2024-05-15 15:00:00 EST."
            messages = []
            for turn in turns:
                if turn["role"] == "assistant":
                    time += 10
                    system = policy["content"].replace(frozen, "" if tuned else clock(time))
                    if tuned:
                        sent = tail_marked(messages, clock(time))
                        yield time, request([text(system, MARKER)], sent)
                    elif marked:
                        yield time, request([text(system, MARKER)], tail_marked(messages))
                    else:
                        yield time, request(system, messages)
                messages = [*messages, _from_chat(turn)]


def _from_chat(turn):
    if turn["role"] == "tool":
        result = {"tool_use_id": turn["tool_call_id"], "content": turn["content"]}
        return said("user", {"type": "tool_result"} | result)
    uses = [
        {"type": "tool_use", "id": call["id"], "name": call["function"]["name"]}
        | {"input": json.loads(call["function"]["arguments"])}
        for call in turn.get("tool_calls") or ()
    ]
    return said(turn["role"], *filter(None, [turn.get("content")]), *uses)


def chats(system, count=12, turns=5, pause=20, apart=120, window=None, marked=False, size=150):
    """Conversations that start `apart`. `system` takes the conversation's number and the time."""
    calls = []
    for number in range(count):
        messages = []
        for turn in range(turns):
            time = number * apart + turn * pause
            messages = [*messages, said("user", filler((number, turn), size))]
            sent = messages[-window:] if window else messages
            prompt = system(number, time)
            if marked:
                prompt, sent = [text(prompt, MARKER)], tail_marked(sent)
            calls.append((time, request(prompt, sent)))
            messages = [*messages, said("assistant", filler((turn, number, "answer"), size))]
    return sorted(calls, key=lambda call: call[0])


def questions(count=40, apart=10, documents=0, asked=1, system=None, marker=None):
    """Single calls: a system prompt, perhaps a document that is `asked` about, and a question."""
    for number in range(count):
        document = [filler(("document", number // asked), documents)] if documents else []
        parts = [*document, text(filler(("question", number), 300), marker)]
        yield number * apart, request(system, [said("user", *parts)])


RULES, MORE = filler("rules", 3000), filler("more", 3000)


def static(number, time):
    return RULES


def with_clock(number, time):
    return f"{RULES}\n{clock(time)}\n{MORE}"


def with_profile(number, time):
    return f"{RULES}\n\n## Customer\n{filler(('profile', number), 600)}\n\n{MORE}"


def with_both(number, time):
    return f"{RULES}\n{filler(('profile', number), 1500)}\n{clock(time)}\n{MORE}"


def own_prompts(number, time):
    return filler(("prompt", number), 2500)


OTHERS = {
    "healthy conversations": lambda: chats(static, marked=True),
    "healthy, in lockstep": lambda: chats(static, 40, 3, pause=60, apart=1.2, marked=True),
    "healthy, five tenants": lambda: chats(
        lambda n, t: f"{RULES}\nTenant {n % 5}\n{MORE}", 30, apart=40, marked=True
    ),
    "healthy, four modes": lambda: chats(
        lambda n, t: f"{RULES}\n{filler(t // 20 % 4, 2500)}", 30, apart=27, marked=True, size=20
    ),
    "healthy, one deploy": lambda: chats(
        lambda n, t: f"{RULES}\nRule {t > 700}\n{MORE}", marked=True
    ),
    "healthy questions": lambda: questions(system=[text(RULES, MARKER)]),
    "one-off prompts": lambda: chats(own_prompts, 30, 1),
    "one-off documents": lambda: questions(documents=3000),
    "calls hours apart": lambda: questions(12, 9000, system=RULES),
    "a cold fan-out": lambda: questions(20, 0.01, system=RULES),
    "a short prompt": lambda: chats(lambda n, t: "Be brief.", size=30),
    "unmarked conversations": lambda: chats(static),
    "unmarked, in lockstep": lambda: chats(static, 40, 3, pause=60, apart=1.2),
    "unmarked questions": lambda: questions(system=RULES),
    "two turns each": lambda: chats(own_prompts, 30, 2),
    "documents asked five times": lambda: questions(documents=3000, asked=5),
    "documents asked twice": lambda: questions(documents=3000, asked=2),
    "a marker on the question": lambda: questions(60, system=RULES, marker=MARKER),
    "a marker on one-off documents": lambda: questions(100, 30, 3000, marker=MARKER),
    "calls 20 minutes apart": lambda: questions(30, 1200, system=[text(RULES, MARKER)]),
    "turns 10 minutes apart": lambda: chats(static, 8, 8, 600, 5000, marked=True, size=600),
    "a sliding window": lambda: chats(static, 4, 20, apart=400, window=5),
    "a clock": lambda: chats(with_clock),
    "a clock, marked": lambda: chats(with_clock, marked=True),
    "a clock on the first line": lambda: chats(lambda n, t: f"{clock(t)}\n{RULES}"),
    "a profile": lambda: chats(with_profile, marked=True),
    "a profile and a clock": lambda: chats(with_both, apart=30),
    "retrieved text": lambda: chats(with_profile, 40, 1, apart=10),
}
