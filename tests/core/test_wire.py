import json

import msgspec
import pytest

from prefixwatch.core.exchange import Exchange, records_of
from prefixwatch.core.fingerprint import Fingerprinter
from prefixwatch.core.prompt import Kind, Marker
from prefixwatch.core.wire import format_named
from tests.support.records import iso, recordings, request, text


def read(row):
    exchange = msgspec.convert({"time": iso(0), **row}, Exchange)
    return records_of(exchange, Fingerprinter())


def sse(*events):
    return "".join(f"data: {json.dumps(event)}\n\n" for event in events)


def test_every_settled_recording_gives_its_expected_counts(test_data):
    settled = 0
    for row in recordings(test_data):
        found = [
            {
                "model": record.model,
                "uncached": record.uncached,
                "cache_read": record.cache_read or 0,
                "cache_write": record.cache_write or 0,
                "cache_write_1h": record.cache_write_long or 0,
                "output": record.output or 0,
            }
            for record in read(row)
            if record.fingerprint
        ]
        assert found == ([row["expected"]] if row["expected"] else []), row["about"]["source"]
        settled += len(found)
    assert settled == 1117


def test_unsettled_recordings_give_no_negative_count(test_data):
    for row in recordings(test_data, "exchanges-unsettled"):
        records = read(row)
        assert records
        for record in records:
            assert min(record.uncached, record.cache_read or 0, record.cache_write or 0) >= 0
        if "exceed the prompt" in row["about"]["why_unsettled"]:
            assert records[0].flags == ("clamped",)


def test_a_stream_cut_short_keeps_its_input_and_is_flagged():
    usage = {"input_tokens": 5, "cache_read_input_tokens": 2000, "output_tokens": 1}
    body = sse({"type": "message_start", "message": {"model": "claude-x", "usage": usage}})
    cut = body + 'data: {"type": "message_delta", "usage": {"out'
    [record] = read({"url": "https://api.anthropic.com/v1/messages", "response": cut})
    assert (record.cache_read, record.flags) == (2000, ("partial",))


def test_compaction_is_added_and_an_advisor_gets_its_own_record():
    steps = [
        {"type": "compaction", "input_tokens": 5000, "output_tokens": 100},
        {"type": "advisor_message", "model": "claude-big", "input_tokens": 70, "output_tokens": 7},
        {"type": "message", "input_tokens": 200, "output_tokens": 8},
    ]
    usage = {"input_tokens": 200, "output_tokens": 8, "iterations": steps}
    response = {"model": "claude-small", "usage": usage}
    records = read({"url": "https://api.anthropic.com/v1/messages", "response": response})
    found = [(record.model, record.uncached, record.output) for record in records]
    assert found == [("claude-small", 5200, 108), ("claude-big", 70, 7)]


def test_an_unreported_count_is_unknown_and_not_zero():
    usage = format_named("openai-chat").read_usage({"prompt_tokens": 90, "completion_tokens": 3})
    assert (usage.uncached, usage.cache_read, usage.cache_write) == (90, None, None)


def test_responses_reports_its_twelve_hour_writes():
    details = {
        "cached_tokens": 1000,
        "cache_write_tokens": 500,
        "cache_write_tokens_details": {"ttl_12h_tokens": 300, "ttl_30m_tokens": 200},
    }
    usage = format_named("responses").read_usage(
        {"input_tokens": 1600, "input_tokens_details": details}
    )
    assert (usage.uncached, usage.cache_write, usage.cache_write_long) == (100, 500, 300)


def test_the_top_level_marker_steps_back_over_thinking():
    thinking = {"type": "thinking", "thinking": "Hm", "signature": "s"}
    body = request([text("Rules", "1h")], text("Hi"), thinking, cache_control={"type": "ephemeral"})
    markers = format_named("anthropic").read_prompt(body).markers
    assert markers == [Marker(0, long=True), Marker(1, implicit=True)]


@pytest.mark.parametrize(
    ("model", "order"),
    [("gpt-5.6-sol", [Kind.SYSTEM, Kind.USER]), ("gpt-6.2-sol", [Kind.USER, Kind.SYSTEM])],
)
def test_instructions_stand_where_the_model_caches_them(model, order):
    body = {"model": model, "instructions": "Rules", "input": "Hi"}
    prompt = format_named("responses").read_prompt(body)
    assert [block.kind for block in prompt.blocks] == order
    assert prompt.markers == [Marker(order.index(Kind.USER), implicit=True)]


def test_credentials_in_a_url_reach_no_record():
    response = {"model": "local", "usage": {"prompt_tokens": 1}}
    url = "https://user:s3cret@llm.example/v1/chat/completions?key=s3cret"
    [record] = read({"url": url, "response": response})
    assert record.scope == "llm.example"
    assert b"s3cret" not in msgspec.json.encode(record)
