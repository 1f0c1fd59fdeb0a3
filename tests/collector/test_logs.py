"""Batch results, Bedrock's logs and saved traces."""

import json
import os

import pytest

from tests.support.canned_models import ANTHROPIC
from tests.support.importing import import_paths, write_lines
from tests.support.records import MODEL, at, iso, total
from tests.support.spans import export, span

MESSAGE = {"id": "msg_1", "type": "message", "model": MODEL, "usage": ANTHROPIC}
GEMINI = {"modelVersion": "gemini-2.5-flash", "responseId": "g"}
GEMINI["usageMetadata"] = {"promptTokenCount": 2012, "cachedContentTokenCount": 2000}
CHAT = {"id": "c", "created": at(0) // 10**6, "model": "gpt-5", "choices": []}
CHAT["usage"] = {"prompt_tokens": 2012, "prompt_tokens_details": {"cached_tokens": 2000}}
RESPONSE = {"id": "r", "created_at": at(0) // 10**6, "model": "gpt-5", "output": []}
RESPONSE["usage"] = {"input_tokens": 2012, "input_tokens_details": {"cached_tokens": 2000}}


def imported(api, *paths):
    assert import_paths(api, *paths)[1] == []
    sums = total(api)
    return tuple(sums[name] for name in ("requests", "uncached", "cache_read", "output"))


@pytest.mark.parametrize(
    ("failure", "success"),
    [
        (
            {"custom_id": "a", "result": {"type": "expired"}},
            {"custom_id": "b", "result": {"type": "succeeded", "message": MESSAGE}},
        ),
        (
            {"id": "1", "custom_id": "a", "response": None, "error": {"code": "batch_expired"}},
            {"id": "2", "custom_id": "b", "response": {"status_code": 200, "body": CHAT}},
        ),
        (
            {"id": "1", "custom_id": "a", "response": {"status_code": 400, "body": {"error": {}}}},
            {"id": "2", "custom_id": "b", "response": {"status_code": 200, "body": RESPONSE}},
        ),
        ({"key": "a", "error": {"code": 3}}, {"key": "b", "response": GEMINI}),
        (
            {"request": {}, "status": "Bad Request"},
            {"request": {"contents": []}, "response": GEMINI, "processed_time": iso(0)},
        ),
        (
            {"modelInput": {}, "error": {"errorCode": 400}},
            {"modelInput": {"anthropic_version": "bedrock-2023-05-31"}, "modelOutput": MESSAGE},
        ),
    ],
)
def test_batch_results_count_their_successes_at_the_batch_tier(api, tmp_path, failure, success):
    path = write_lines(tmp_path / "results.jsonl", failure, success)
    os.utime(path, (0, at(0) / 1e6))
    assert imported(api, path)[:3] == (1, 12, 2000)
    assert api.get("/v1/records")["records"][0]["tier"] == "batch"


def test_undated_results_downloaded_again_days_later_count_once(api, tmp_path):
    rows = [
        {"custom_id": name, "result": {"type": "succeeded", "message": MESSAGE | {"id": name}}}
        for name in "ab"
    ]
    for day in (1, 5):
        rows.reverse()
        path = write_lines(tmp_path / f"{day}.jsonl", *rows)
        os.utime(path, (0, at(day * 86_400) / 1e6))
        assert imported(api, path)[0] == 2
    full_price = 12 * 3 + 2000 * 0.3 + 200 * 3.75 + 100 * 6 + 7 * 15
    assert total(api)["cost"] == pytest.approx(2 * full_price / 2 / 1e6)


def invocation(number, sent, body=None, **fields):
    return {
        "schemaType": "ModelInvocationLog",
        "timestamp": iso(number),
        "region": "us-east-1",
        "requestId": f"request-{number}",
        "operation": "Converse",
        "modelId": "arn:aws:bedrock:us-east-1:1:inference-profile/us.anthropic.claude-sonnet-4-6",
        "input": sent,
        "output": {"outputBodyJson": body, "outputTokenCount": 7},
        **fields,
    }


@pytest.mark.parametrize("layout", ["lines", "stamped", "events"])
def test_bedrock_cache_counts_are_found_in_the_entry_or_the_body(api, tmp_path, layout):
    counted = {"inputTokenCount": 12, "cacheReadInputTokenCount": 2000}
    stream = [{"type": "message_start", "message": MESSAGE}]
    stream.append({"type": "message_delta", "usage": {"output_tokens": 7}})
    lines = [
        json.dumps(entry)
        for entry in (
            invocation(0, counted, requestMetadata={"prefixwatch_template": "support"}),
            invocation(1, counted, {"usage": {"inputTokens": 12, "outputTokens": 7}}),
            invocation(2, {"inputTokenCount": 12}, stream, operation="InvokeModel"),
            invocation(3, counted, errorCode="ThrottlingException"),
        )
    ]
    layouts = {
        "lines": "\n".join(lines),
        "stamped": "".join(f"2026-09-07T09:00:00.000Z {line}\n" for line in lines),
        "events": json.dumps({"events": [{"message": line} for line in lines]}, indent=4),
    }
    (tmp_path / "log").write_text(layouts[layout])
    assert imported(api, tmp_path / "log") == (3, 36, 6000, 21)
    assert total(api)["unpriced_requests"] == 0
    assert total(api, template="support")["requests"] == 1


def test_a_collectors_trace_file_is_read_as_it_grows(api, tmp_path):
    path = write_lines(tmp_path / "traces.json", export(span(0)))
    line = json.dumps(export(span(9))) + "\n"
    for piece, requests in ((line[:50], 1), (line[50:], 2)):
        with path.open("a") as file:
            file.write(piece)
        assert imported(api, path)[0] == requests


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("bedrock-invocation-log.jsonl", (1, 434, 0, 107)),
        ("spans-otlp-tempo.json", (2, 2256 + 2392, 0, 13 + 116)),
        ("spans-jaeger-helm.json", (2, 1820 + 1956 - 1792, 1792, 13 + 117)),
        ("spans-jaeger-helm-3.json", (2, 1909 + 2138 - 1792, 1792, 32 + 771)),
    ],
)
def test_real_exports_give_their_totals(api, test_data, name, expected):
    assert imported(api, test_data / "usage-exports" / name) == expected
