"""Every way of making one call through the real SDKs, and a provider that answers them all."""

import asyncio
import base64
import inspect
import json
import struct
import zlib
from collections.abc import Callable
from typing import NamedTuple

import anthropic
import openai

from tests.support.loopback import Answer

CLAUDE = "claude-sonnet-4-6"
AWS = {"aws_access_key": "AKIDDUMMY", "aws_secret_key": "dummy", "aws_region": "us-east-1"}
SSE = {"content-type": "text/event-stream"}
FRAMES = {"content-type": "application/vnd.amazon.eventstream"}


def sse(events, named=True):
    lines = [
        (f"event: {event['type']}\n" if named else "") + f"data: {json.dumps(event)}\n\n"
        for event in events
    ]
    return "".join(lines).encode()


def frame(kind, payload):
    fields = {":event-type": kind, ":content-type": "application/json", ":message-type": "event"}
    headers = b"".join(
        bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for name, value in fields.items()
    )
    body = json.dumps(payload).encode()
    data = struct.pack(">II", 16 + len(headers) + len(body), len(headers))
    data += struct.pack(">I", zlib.crc32(data)) + headers + body
    return data + struct.pack(">I", zlib.crc32(data))


def _anthropic(request, stream, text):
    usage = {"input_tokens": 10, "cache_read_input_tokens": 2000, "output_tokens": 5}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": CLAUDE}
    if not stream:
        content = [{"type": "text", "text": text}]
        return Answer(message | {"content": content, "stop_reason": "end_turn", "usage": usage})
    start = message | {"content": [], "usage": usage | {"output_tokens": 1}}
    events = [
        {"type": "message_start", "message": start},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]
    if "/invoke" not in request.path:
        return Answer(sse(events), headers=SSE)
    chunks = [{"bytes": base64.b64encode(json.dumps(e).encode()).decode()} for e in events]
    return Answer(b"".join(frame("chunk", chunk) for chunk in chunks), headers=FRAMES)


def _chat(request, stream, text):
    usage = {"prompt_tokens": 2010, "completion_tokens": 5, "total_tokens": 2015}
    usage["prompt_tokens_details"] = {"cached_tokens": 2000}
    head = {"id": "chatcmpl-1", "created": 1, "model": "gpt-5", "object": "chat.completion"}
    choice, said = {"index": 0, "finish_reason": "stop"}, {"role": "assistant", "content": text}
    if not stream:
        return Answer(head | {"choices": [choice | {"message": said}], "usage": usage})
    head["object"] += ".chunk"
    events = [head | {"choices": [choice | {"delta": said}]}]
    if request.json().get("stream_options", {}).get("include_usage"):
        events = [events[0] | {"usage": None}, head | {"choices": [], "usage": usage}]
    return Answer(sse(events, named=False) + b"data: [DONE]\n\n", headers=SSE)


def _responses(request, stream, text):
    usage = {"input_tokens": 2010, "output_tokens": 5, "total_tokens": 2015}
    usage["input_tokens_details"] = {"cached_tokens": 2000}
    content = [{"type": "output_text", "text": text, "annotations": []}]
    output = [{"type": "message", "id": "m", "role": "assistant", "content": content}]
    head = {"id": "resp_1", "object": "response", "created_at": 1, "model": "gpt-5", "output": []}
    response = head | {"status": "completed", "output": output, "usage": usage}
    events = [
        {"type": "response.created", "response": head},
        {"type": "response.completed", "response": response},
    ]
    return Answer(sse(events), headers=SSE) if stream else Answer(response)


def _gemini(request, stream, text):
    usage = {"promptTokenCount": 2010, "cachedContentTokenCount": 2000, "candidatesTokenCount": 5}
    candidate = {"content": {"role": "model", "parts": [{"text": text}]}, "finishReason": "STOP"}
    reply = {"candidates": [candidate], "usageMetadata": usage, "modelVersion": "gemini-2.5-flash"}
    return Answer(sse([reply], named=False), headers=SSE) if stream else Answer(reply)


def _converse(request, stream, text):
    usage = {
        "inputTokens": 10,
        "cacheReadInputTokens": 2000,
        "outputTokens": 5,
        "totalTokens": 2015,
    }
    end = {"usage": usage, "metrics": {"latencyMs": 1}}
    if not stream:
        message = {"role": "assistant", "content": [{"text": text}]}
        return Answer({"output": {"message": message}, "stopReason": "end_turn"} | end)
    events = {
        "messageStart": {"role": "assistant"},
        "contentBlockDelta": {"contentBlockIndex": 0, "delta": {"text": text}},
        "messageStop": {"stopReason": "end_turn"},
        "metadata": end,
    }
    return Answer(b"".join(frame(*event) for event in events.items()), headers=FRAMES)


def reply_to(request, text="Hello."):
    """10 uncached tokens, 2,000 read from the cache and 5 of output, in the path's format."""
    path = request.path.lower()
    stream = request.json().get("stream") or "stream" in path
    formats = {"/chat/": _chat, "/responses": _responses, "generatec": _gemini, "/conv": _converse}
    answer = next((formats[part] for part in formats if part in path), _anthropic)
    return answer(request, stream, text)


class Way(NamedTuple):
    name: str
    connect: Callable
    """Takes a URL and an API key."""
    call: Callable
    """Takes the client, the prompt, and whether to stream."""
    stream: bool
    is_async: bool = False

    def __str__(self):
        return self.name + "-async" * self.is_async + "-stream" * self.stream

    def ask(self, url, prepare=lambda client: client, prompt="Hi", key="dummy"):
        """What the caller gets, with a stream read into a list."""
        client = prepare(self.connect(url, key))

        async def ask():
            result = self.call(client, prompt, self.stream)
            result = await result if inspect.isawaitable(result) else result
            result = [item async for item in result] if self.stream else result
            await (client.aio.aclose() if hasattr(client, "aio") else client.close())
            return result

        if self.is_async:
            return asyncio.run(ask())
        result = self.call(client, prompt, self.stream)
        return list(result) if self.stream else result


def said(prompt):
    return [{"role": "user", "content": prompt}]


def _messages(client, prompt, stream):
    return client.messages.create(model=CLAUDE, max_tokens=9, messages=said(prompt), stream=stream)


def _complete(client, prompt, stream):
    usage = {"stream_options": {"include_usage": True}} if stream else {}
    return client.chat.completions.create(
        model="gpt-5", messages=said(prompt), stream=stream, **usage
    )


def _respond(client, prompt, stream):
    return client.responses.create(model="gpt-5", input=prompt, stream=stream)


def _ways(name, module, kind, call, options):
    for is_async in (False, True):
        make = getattr(module, "Async" * is_async + kind)
        for stream in (False, True):
            yield Way(name, lambda *given, m=make: m(**options(*given)), call, stream, is_async)


def _keyed(url, key):
    return {"base_url": url, "api_key": key}


def _signed(url, key):
    return AWS | {"base_url": url, "aws_secret_key": key}


def _vertex(url, key):
    return {"base_url": url, "access_token": key, "region": "us-east5", "project_id": "p"}


def _azure(url, key):
    return {"azure_endpoint": url, "api_key": key, "api_version": "2024-10-21"}


WAYS = [
    *_ways("anthropic", anthropic, "Anthropic", _messages, _keyed),
    *_ways("anthropic-bedrock", anthropic, "AnthropicBedrock", _messages, _signed),
    *_ways("anthropic-vertex", anthropic, "AnthropicVertex", _messages, _vertex),
    *_ways("chat", openai, "OpenAI", _complete, _keyed),
    *_ways("responses", openai, "OpenAI", _respond, _keyed),
    *_ways("azure", openai, "AzureOpenAI", _complete, _azure),
]
