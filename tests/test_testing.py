import subprocess
import sys

import httpx
import pytest

from prefixwatch.testing import assert_stable_prefix
from tests.support.records import request, text

LONG = "Be kind.\n" * 1000


def failure(requests, **options):
    with pytest.raises(AssertionError) as caught:
        assert_stable_prefix(requests, **options)
    return str(caught.value)


def tool(name, **schema):
    return {"name": name, "input_schema": schema}


SHAPES = {
    "anthropic": request,
    "chat": lambda system: {"model": "gpt-4o", "messages": [{"role": "system", "content": system}]},
    "responses": lambda system: {"model": "gpt-5", "instructions": system, "input": "Hi"},
    "gemini": lambda system: {"contents": "Hi", "config": {"system_instruction": system}},
    "converse": lambda system: {
        "modelId": "amazon.nova-pro-v1:0",
        "system": [{"text": system}],
        "messages": [{"role": "user", "content": [{"text": "Hi"}]}],
    },
    "httpx": lambda system: httpx.Request(
        "POST", "http://127.0.0.1/v1/messages", json=request(system)
    ),
}


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_a_clock_is_shown_with_its_place_and_text(shape):
    assert_stable_prefix([shape(LONG), shape(LONG)])
    assert failure(shape(f"Hello.\nIt is 09:0{n}\n{LONG}") for n in range(3)).splitlines() == [
        "The prefix changes in 2 of the 2 later requests.",
        "requests[1] departs from requests[0] at system[0] line 2 (timestamp): volatile_system",
        "  - It is 09:00",
        "  + It is 09:01",
    ]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"tools": [tool("b"), tool("a", x=1, y=2)]}, "tool_order"),
        ({"tools": [tool("a", x=1, y=2)]}, "tools_changed"),
        ({"tools": [tool("a", y=2, x=1), tool("b")]}, "key_order"),
        ({"model": "claude-opus-4-6"}, "model_changed"),
    ],
)
def test_each_kind_of_change_is_named(change, cause):
    first = request(LONG, tools=[tool("a", x=1, y=2), tool("b")])
    assert cause in failure([first, first | change])


def test_questions_and_system_text_behind_the_last_marker_may_change():
    bodies = [request([text(LONG, "5m"), text(f"User {n}")], text(f"Q{n}")) for n in range(3)]
    assert_stable_prefix(bodies, min_hit_rate=0.95)


def test_a_lone_message_may_end_in_any_question():
    def body(content):
        return {"model": "gpt-4o", "messages": [{"role": "user", "content": content}]}

    assert_stable_prefix([body(f"{LONG}Why?"), body(f"{LONG}How?")])
    assert "+ How?" in failure([body(f"Why?\n{LONG}"), body(f"How?\n{LONG}")])


def test_a_conversation_must_keep_its_history():
    turns = [text(f"turn {n}") for n in range(7)]
    growing = [request(LONG, *turns[:end]) for end in (1, 3, 5)]
    assert_stable_prefix(growing, conversation=True)
    sliding = [*growing, request(LONG, *turns[2:])]
    assert_stable_prefix(sliding)
    assert "history_edited" in failure(sliding, conversation=True)


def test_a_stable_prefix_with_no_marker_misses_the_hit_rate():
    assert "no cache marker" in failure([request(LONG)] * 2, min_hit_rate=0.5)


@pytest.mark.parametrize("requests", [[], [request(LONG)], request(LONG), [{}, {}], [1, 2]])
def test_nothing_to_compare_is_an_error_and_no_pass(requests):
    with pytest.raises(ValueError, match="request"):
        assert_stable_prefix(requests)


def test_it_needs_none_of_the_servers_packages():
    code = "import sys, prefixwatch.testing; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"duckdb", "pyarrow", "sqlalchemy", "fastapi"}.isdisjoint(loaded)
