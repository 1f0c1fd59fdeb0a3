import base64
import json
from collections import Counter

import pytest

from prefixwatch.client.call import Answer
from prefixwatch.client.responses.endings import Ending, ending_of
from tests.support.records import recordings
from tests.support.sdks import frame, sse


def chat(reason, **message):
    return {"choices": [{"finish_reason": reason, "message": message}]}


def gemini(reason, **part):
    return {"candidates": [{"finishReason": reason, "content": {"parts": [part]}}]}


STOPPED = {"type": "message_delta", "delta": {"stop_reason": "end_turn"}}
CASES = [
    ({"stop_reason": "end_turn", "content": [{"text": '{"type":"tool_use"}'}]}, Ending.TEXT),
    ({"stop_reason": "tool_use"}, Ending.TOOL_CALL),
    *(({"stop_reason": reason}, None) for reason in ("max_tokens", "refusal", "pause_turn", None)),
    ({"stop_reason": "end_turn", "content": [{"type": "mcp_tool_use"}]}, None),
    (sse([STOPPED]), Ending.TEXT),
    (sse([STOPPED, {"type": "error"}]), None),
    (chat("stop", refusal=None), Ending.TEXT),
    (chat("stop", refusal="No."), None),
    (chat("stop", tool_calls=[{}]), Ending.TOOL_CALL),
    ({"choices": chat("stop")["choices"] + chat("length")["choices"]}, None),
    ({"status": "completed", "error": None}, Ending.TEXT),
    ({"status": "completed", "output": [{"type": "function_call"}]}, Ending.TOOL_CALL),
    ({"status": "completed", "output": [{"type": "code_interpreter_call"}]}, None),
    *(({"status": status}, None) for status in ("incomplete", "queued", "failed")),
    (gemini("STOP", text="Hi"), Ending.TEXT),
    (gemini("STOP", functionCall={}), Ending.TOOL_CALL),
    (gemini("SAFETY"), None),
    ({"stopReason": "guardrail_intervened"}, None),
    (frame("messageStop", {"stopReason": "end_turn"}), Ending.TEXT),
    (frame("messageStop", {"stopReason": "end_turn"}) + frame("x", {"message": "Busy"}), None),
]


@pytest.mark.parametrize(("body", "expected"), CASES)
def test_only_an_answer_that_ended_well_may_be_given_again(body, expected):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    assert ending_of(Answer(body)) is expected
    assert ending_of(Answer(body, complete=False)) is None


def test_most_real_answers_may_be_stored_and_no_half_of_one(test_data):
    endings = Counter()
    for exchange in recordings(test_data):
        body = exchange.get("response") or base64.b64decode(exchange.get("response_b64", ""))
        body = json.dumps(body) if isinstance(body, dict | list) else body
        body = body.encode() if isinstance(body, str) else body
        endings[ending_of(Answer(body))] += 1
        assert ending_of(Answer(body[: len(body) // 8])) is None
    assert endings[None] < endings.total() / 4 and endings[Ending.TOOL_CALL] > 50
