"""Answers Anthropic and OpenAI calls with fixed counts and a new response id each time."""

import json
from uuid import uuid4

from tests.support.loopback import Answer

ANTHROPIC = {
    "input_tokens": 12,
    "cache_read_input_tokens": 2000,
    "cache_creation_input_tokens": 300,
    "cache_creation": {"ephemeral_5m_input_tokens": 200, "ephemeral_1h_input_tokens": 100},
    "output_tokens": 7,
}
_DETAILS = {"cached_tokens": 1024, "cache_write_tokens": 400}


def answer(request):
    body = request.json()
    reply = {"messages": _messages, "completions": _chat, "responses": _responses}
    whole, events = reply[request.path.partition("?")[0].rpartition("/")[2]](body["model"])
    if not body.get("stream"):
        return Answer(whole)
    stream = "".join(
        (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
        for event in events
    )
    return Answer(stream.encode(), headers={"content-type": "text/event-stream"})


def _messages(model):
    text, end = {"type": "text", "text": "Soon."}, {"stop_reason": "end_turn"}
    message = {"id": f"msg_{uuid4().hex}", "type": "message", "role": "assistant", "model": model}
    opening = message | {"content": [], "usage": ANTHROPIC | {"output_tokens": 1}}
    return message | end | {"content": [text], "usage": ANTHROPIC}, [
        {"type": "message_start", "message": opening},
        {"type": "content_block_start", "index": 0, "content_block": text | {"text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": text | {"type": "text_delta"}},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": end, "usage": {"output_tokens": 7}},
        {"type": "message_stop"},
    ]


def _chat(model):
    head = {"id": f"chatcmpl-{uuid4().hex}", "created": 1, "model": model}
    usage = {"prompt_tokens": 1500, "completion_tokens": 9, "total_tokens": 1509}
    usage["prompt_tokens_details"] = _DETAILS
    said, choice = {"role": "assistant", "content": "Soon."}, {"index": 0, "finish_reason": "stop"}
    chunk = head | {"object": "chat.completion.chunk"}
    whole = {"object": "chat.completion", "choices": [choice | {"message": said}], "usage": usage}
    return head | whole, [
        chunk | {"choices": [choice | {"delta": said}]},
        chunk | {"choices": [], "usage": usage},
    ]


def _responses(model):
    usage = {"input_tokens": 1500, "output_tokens": 9, "total_tokens": 1509}
    usage |= {"input_tokens_details": _DETAILS, "output_tokens_details": {"reasoning_tokens": 0}}
    said = {"type": "message", "id": "m", "role": "assistant", "status": "completed"}
    said["content"] = [{"type": "output_text", "text": "Soon.", "annotations": []}]
    response = {"id": f"resp_{uuid4().hex}", "object": "response", "created_at": 1, "model": model}
    response |= {"status": "completed", "output": [said], "usage": usage, "tools": []}
    return response, [{"type": "response.completed", "response": response}]
