from collections import Counter, defaultdict
from random import Random

import pytest

from prefixwatch.service.connection import ApiError, in_process
from prefixwatch.service.parts import open_service
from prefixwatch.service.settings import Settings
from tests.support.records import send
from tests.support.simulation import recorded
from tests.support.workloads import TOOLS, clock, filler, request, said, tool

PREAMBLE = filler("preamble", 1500)
GENERIC = "You are a helpful assistant."
NAMES = [f"{first} {last}" for first in "ABCDEFGH" for last in ("north", "south", "east", "west")]


def body(name, tokens=1200):
    return filler(("body", name), tokens)


def flat(name):
    return body(name).replace("\n", " ")


def memory(seed, lines):
    return "\n".join(filler((seed, line), 23) for line in range(lines))


# Each takes the conversation's number, the turn and the time, and gives system text and tools.
MIX = {
    "healthy": lambda n, turn, t: (body(1), []),
    "clock": lambda n, turn, t: (f"{body(2)}\n{clock(t)}\n{body(3)}", []),
    "clock first": lambda n, turn, t: (f"{clock(t)}\n{body(4, 150)}", []),
    "user line": lambda n, turn, t: (f"{body(5, 200)}\nUser: {NAMES[n % 32]}\n{body(6, 200)}", []),
    "memory": lambda n, turn, t: (f"{body(7)}\n{memory(n, 12 * turn)}\n{body(8, 300)}", []),
    "shared memory": lambda n, turn, t: (f"{body(9)}\n{memory('all', n + 1)}", []),
    "shuffled tools": lambda n, turn, t: (body(10), Random(t).sample(TOOLS, 14)),
    "added tools": lambda n, turn, t: (body(11), TOOLS[: 5 + n % 7]),
    "small edit": lambda n, turn, t: (f"{body(12)}\nBe {'brief' if n < 9 else 'kind'}.", []),
    "sibling a": lambda n, turn, t: (f"{PREAMBLE}\n{body(13, 700)}", TOOLS),
    "sibling b": lambda n, turn, t: (f"{PREAMBLE}\n{clock(t)}\n{body(14, 700)}", TOOLS),
    "sibling c": lambda n, turn, t: (f"{PREAMBLE}\n{body(15, 2500)}\n{memory(n, turn)}", TOOLS),
    "retrieved text": lambda n, turn, t: (f"{body(16, 600)}\n{filler((n, 'found'), 1200)}", []),
    "a small library": lambda n, turn, t: (
        "\n".join([body(17), *(body(("doc", d), 200) for d in Random(n).sample(range(12), 3))]),
        [],
    ),
    "mostly retrieved": lambda n, turn, t: (f"{body(20, 190)}\n{filler((n, 'many'), 2800)}", []),
    "generic a": lambda n, turn, t: (GENERIC, [*map(tool, "hijklm")]),
    "generic b": lambda n, turn, t: (GENERIC, [*map(tool, "nopqrs")]),
    "one line": lambda n, turn, t: (f"{flat(18)} {clock(t)}", []),
    "another line": lambda n, turn, t: (f"{clock(t)} {flat(19)}", []),
    "tools alone": lambda n, turn, t: ("", Random(t).sample([*map(tool, "abcdefg")], 7)),
}


def traffic(mix, conversations=24, turns=3):
    calls = []
    for offset, (name, make) in enumerate(mix.items()):
        for number in range(conversations):
            messages = []
            for turn in range(turns):
                time = number * 100 + turn * 25 + offset
                messages = [*messages, said("user", filler((name, number, turn), 23))]
                system, tools = make(number, turn, time)
                calls.append((time, request(system, messages, tools=tools), {"tags": {"is": name}}))
                messages = [*messages, said("assistant", filler(time, 23))]
    return recorded(calls)


def found(api):
    """For each true template, how many of its calls each detected one has."""
    given = defaultdict(Counter)
    for row in api.get("/v1/records")["records"]:
        given[row["tags"]["is"]][row["template"]] += 1
    return given


def assert_one_template_each(api, mix):
    given = found(api)
    assert {name: len(names) for name, names in given.items()} == dict.fromkeys(mix, 1)
    names = {name for names in given.values() for name in names}
    assert len(names) == len(mix)
    assert all(name.startswith("prompt-") for name in names)


@pytest.mark.parametrize("batch", [10_000, 40])
def test_broken_prompts_stay_whole_and_siblings_stay_apart(api, batch):
    records = traffic(MIX)
    for start in range(0, len(records), batch):
        send(api, records[start : start + batch])
        api.get("/v1/templates")
    assert_one_template_each(api, MIX)


@pytest.mark.parametrize(("conversations", "turns"), [(1, 12), (4, 1)])
def test_a_few_calls_are_enough(api, conversations, turns):
    mix = {name: MIX[name] for name in ("healthy", "clock", "memory", "sibling a", "one line")}
    send(api, traffic(mix, conversations, turns))
    assert_one_template_each(api, mix)


def test_a_sibling_that_comes_later_gets_its_own_template(api):
    mix = {name: MIX[name] for name in ("sibling a", "sibling b")}
    records = traffic(mix)
    for name in mix:
        send(api, [record for record in records if record.tags["is"] == name])
        api.get("/v1/templates")
    assert_one_template_each(api, mix)


def test_a_flood_of_one_off_prompts_makes_no_templates(api):
    mix = {
        "long": lambda n, turn, t: (body(("once", n), 500), []),
        "short": lambda n, turn, t: (flat(("once", n))[:400], []),
        "healthy": MIX["healthy"],
    }
    send(api, traffic(mix, 600, 1))
    given = found(api)
    assert set(given["long"] + given["short"]) == {"unlabelled/claude-sonnet-4-6"}
    assert list(given["healthy"].values()) == [600]


def test_names_outlast_a_restart_and_a_rebuild_and_can_be_changed(clock):
    mix = {name: MIX[name] for name in ("healthy", "clock", "memory")}
    records = traffic(mix, 8)
    with open_service(Settings({}), clock=clock) as service, in_process(service) as api:
        send(api, records[:48])
        first = {name: next(iter(names)) for name, names in found(api).items()}
        api.post("/v1/templates/rename", {"template": first["clock"], "name": "support"})
        with pytest.raises(ApiError, match="in use"):
            api.post("/v1/templates/rename", {"template": first["memory"], "name": "support"})
        api.post("/v1/templates/merge", {"template": first["memory"], "into": "support"})
    with open_service(Settings({}), clock=clock) as service, in_process(service) as api:
        send(api, records[48:])
        api.post("/v1/rebuild")
        rows = api.get("/v1/stats")["rows"]
    assert {row["key"]: row["requests"] for row in rows} == {first["healthy"]: 24, "support": 48}
