import gzip
import json

import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as otlp

from prefixwatch.collector import intake
from prefixwatch.core.fingerprint import unpack
from prefixwatch.store.history import read_records
from tests.support.asgi import client_of
from tests.support.records import at, record, send, total
from tests.support.spans import export, send_spans, span

PROTOBUF = {"content-type": "application/x-protobuf"}
NO_COUNTS = dict.fromkeys(
    f"gen_ai.usage.{name}" for name in ("input_tokens", "cache_read.input_tokens", "output_tokens")
)


def calls(api):
    return api.get("/v1/records")["records"]


def test_each_spelling_of_the_counts_gives_the_same_record(api):
    spellings = [
        "gen_ai.usage. input_tokens cache_read.input_tokens cache_write.input_tokens output_tokens",
        "gen_ai.usage. input_tokens cache_read.input_tokens cache_creation.input_tokens"
        " output_tokens",
        "gen_ai.usage. prompt_tokens cache_read_input_tokens cache_creation_input_tokens"
        " completion_tokens",
        "llm.token_count. prompt prompt_details.cache_read prompt_details.cache_write completion",
    ]
    for index, (prefix, *names) in enumerate(map(str.split, spellings)):
        counts = zip(names, (2400, 2000.0, "300", 7), strict=True)
        send_spans(api, span(index * 10, NO_COUNTS | {prefix + n: v for n, v in counts}))
    found = [(c["uncached"], c["cache_read"], c["cache_write"], c["output"]) for c in calls(api)]
    assert found == [(100, 2000, 300, 7)] * 4


def test_an_input_count_smaller_than_the_cache_leaves_it_out_or_is_impossible(api):
    small = {"gen_ai.usage.input_tokens": 12}
    send_spans(api, span(0, small), span(9, small | {"gen_ai.request.model": "gpt-5"}))
    found = [(c["uncached"], c["cache_read"], c.get("flags")) for c in calls(api)]
    assert found == [(12, 2000, None), (0, 12, ["clamped"])]


def test_labels_come_from_attributes_and_the_template_falls_back_to_the_service(api):
    labels = {f"prefixwatch.{name}": name[:4] for name in ("template", "task", "conversation")}
    send_spans(api, span(0, labels | {"prefixwatch.tag.arm": "b"}), span(9))
    send_spans(api, span(20), service="unknown_service:node")
    first, second, third = calls(api)
    assert (first["template"], first["task"], first["conversation"]) == ("temp", "task", "conv")
    assert first["tags"] == {"arm": "b", "service": "shop"}
    assert second["template"] == "shop"
    assert third["template"].startswith("unlabelled/")


def test_spans_that_sum_other_calls_or_have_no_counts_are_ignored(api):
    others = (
        {"gen_ai.operation.name": "invoke_agent"},
        {"gen_ai.operation.name": "embeddings"},
        {"openinference.span.kind": "CHAIN"},
        NO_COUNTS,
    )
    assert send_spans(api, *(span(0, values) for values in others)) == {}
    assert total(api)["requests"] == 0


@pytest.mark.parametrize(
    ("first", "second", "requests"),
    [
        (span(0, reply="r"), span(1, reply="r"), 1),
        (span(0, reply="r"), span(3, reply="r"), 2),
        (span(0, reply="r"), span(0, reply="s"), 2),
        (span(0, reply="r"), span(1, {"gen_ai.usage.output_tokens": 9}, reply="r"), 2),
        (span(0, name="call_llm"), span(1, reply="r"), 1),
        (span(0, name="call_llm"), span(1), 1),
        (span(0, name="call_llm"), span(3), 2),
        (span(0, name="call_llm"), span(1, {"gen_ai.request.model": "claude-opus-5"}), 2),
        (span(0), span(0), 2),
        (span(0, name="call_llm", lasts=3000), span(2900, reply="r"), 1),
    ],
)
def test_which_two_spans_are_one_call(api, first, second, requests):
    for each in (second, first, second):
        send_spans(api, each)
        counted = total(api)["requests"]
    assert counted == requests


def test_parallel_identical_calls_under_wrappers_each_count_once(api):
    send_spans(api, *(span(0.1, reply=f"r{n}") for n in range(3)))
    send_spans(api, *(span(0, name="call_llm") for _ in range(3)))
    assert total(api)["requests"] == 3


def test_a_hooks_label_and_a_spans_label_both_beat_the_service_name(api):
    counts = {"uncached": 100, "cache_read": 2000, "source": "hook"}
    send(api, [record(0, response_id="r", template="support", **counts)])
    send_spans(api, span(0, reply="r"), span(9, {"server.address": "a.example"}, reply="s"))
    send_spans(api, span(9, {"prefixwatch.template": "triage"}, reply="s"))
    assert [call["template"] for call in calls(api)] == ["support", "triage"]


def test_content_is_fingerprinted_in_each_convention_and_never_stored(api, service):
    system, asked = "The door code is tangerine.", "Open sesame"
    parts = [{"role": "user", "parts": [{"type": "text", "content": asked}]}]
    flat = {"0.{}role": "system", "0.{}content": system, "1.{}role": "user", "1.{}content": asked}
    contents = (
        {"gen_ai.system_instructions": system, "gen_ai.input.messages": json.dumps(parts)},
        {"gen_ai.prompt." + name.format(""): value for name, value in flat.items()},
        {"llm.input_messages." + name.format("message."): value for name, value in flat.items()},
        {"gen_ai.input.messages": json.dumps(parts)[:-9]},
        {"llm.input_messages.0.message.role": "user"}
        | {"llm.input_messages.0.message.content": "__REDACTED__"},
    )
    send_spans(api, *(span(10 * index, values) for index, values in enumerate(contents)))
    rows = read_records(service.store.records, 0, at(99)).sort_by("time")
    stored = rows["fingerprint"].to_pylist()
    assert len({unpack(each).hashes for each in stored[:3]}) == 1
    assert stored[3:] == [None, None]
    assert "tangerine" not in str(rows.to_pylist())


def test_a_bad_span_is_a_partial_success_and_the_rest_are_kept(api):
    bad = span(0, {"gen_ai.usage.input_tokens": -1}), span(0) | {"startTimeUnixNano": "0"}
    partial = send_spans(api, *bad, span(9))["partialSuccess"]
    assert partial["rejectedSpans"] == "2"
    assert "gen_ai.usage.input_tokens is not a token count" in partial["errorMessage"]
    assert total(api)["requests"] == 1


def test_an_attribute_cut_inside_an_emoji_loses_nothing(api):
    body = json.dumps(export(span(0, {"note": "cut \ud83d"})))
    headers = {"content-type": "application/json; charset=utf-8", "content-encoding": "gzip"}
    api.request("POST", "/v1/traces", content=gzip.compress(body.encode()), headers=headers)
    assert total(api)["requests"] == 1


def test_replies_are_in_the_requests_encoding_with_the_specs_statuses(service, monkeypatch):
    nameless = otlp.ExportTraceServiceRequest()
    made = nameless.resource_spans.add().scope_spans.add().spans.add()
    made.attributes.add(key="gen_ai.usage.input_tokens").value.int_value = 5
    with client_of(service) as client:

        def post(body, headers=PROTOBUF):
            return client.post("/v1/traces", content=body, headers=headers)

        empty = post(b"")
        assert (empty.status_code, empty.content) == (200, b"")
        assert empty.headers["content-type"] == "application/x-protobuf"
        reply = otlp.ExportTraceServiceResponse.FromString(
            post(nameless.SerializeToString()).content
        )
        assert reply.partial_success.rejected_spans == 1
        broken = post(b"\xff\xff")
        assert broken.status_code == 400
        assert "not an OTLP" in Status.FromString(broken.content).message
        assert "not OTLP" in post(b"[", {"content-type": "application/json"}).json()["message"]
        assert post(b"", {"content-type": "text/plain"}).status_code == 415
        monkeypatch.setattr(intake, "MAX_WAITING_BYTES", 0)
        busy = post(b"")
        assert (busy.status_code, busy.headers["retry-after"]) == (429, "1")
