"""Every way of making one call through the real SDKs, and a provider that answers them all."""

import asyncio
import base64
import inspect
import json
import struct
import zlib
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import anthropic
import boto3
import openai
from google import genai

from tests.support.loopback import Answer

CLAUDE = "claude-sonnet-4-6"
GEMINI = "gemini-2.5-flash"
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
    reply = {"candidates": [candidate], "usageMetadata": usage, "modelVersion": GEMINI}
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


def _interaction(request, stream, text):
    usage = {"total_input_tokens": 2010, "total_cached_tokens": 2000, "total_output_tokens": 5}
    steps = [{"type": "model_output", "content": [{"type": "text", "text": text}]}]
    head = {"id": "int_1", "model": GEMINI, "status": "completed", "usage": usage}
    event = {"event_type": "interaction.completed", "interaction": head}
    return Answer(sse([event], False), headers=SSE) if stream else Answer(head | {"steps": steps})


def reply_to(request, text="Hello."):
    """10 uncached tokens, 2,000 read from the cache and 5 of output, in the path's format."""
    path = request.path.lower()
    stream = request.json().get("stream") or "stream" in path
    formats = {"/chat/": _chat, "/responses": _responses, "generatec": _gemini, "/conv": _converse}
    formats["/interactions"] = _interaction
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
            return _without_headers(asyncio.run(ask()))
        result = self.call(client, prompt, self.stream)
        return _without_headers(list(result) if self.stream else result)


def _without_headers(result):
    """google-genai's objects hold the response's headers, and so its date."""
    for item in result if isinstance(result, list) else [result]:
        if getattr(item, "sdk_http_response", None):
            item.sdk_http_response.headers = None
    return result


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


def gemini_client(url, key, **options):
    return genai.Client(api_key=key, http_options={"base_url": url} | options)


def _gemini_ways(name, call):
    def call_async(client, *given):
        return call(client.aio, *given)

    for stream in (False, True):
        yield Way(name, gemini_client, call, stream)
        yield Way(name, gemini_client, call_async, stream, True)


def _generate(client, prompt, stream):
    generate = client.models.generate_content_stream if stream else client.models.generate_content
    return generate(model=GEMINI, contents=prompt)


def _interact(client, prompt, stream):
    return client.interactions.create(model=GEMINI, input=prompt, stream=stream)


@cache
def _aws_session():
    return boto3.Session(region_name="us-east-1")


def bedrock_client(url, key, **options):
    keys = {"aws_access_key_id": "AKIDDUMMY", "aws_secret_access_key": key}
    return _aws_session().client("bedrock-runtime", endpoint_url=url, **keys, **options)


def _call_converse(client, prompt, stream):
    converse = client.converse_stream if stream else client.converse
    messages = [{"role": "user", "content": [{"text": prompt}]}]
    reply = converse(modelId=f"anthropic.{CLAUDE}", messages=messages)
    del reply["ResponseMetadata"]
    return reply["stream"] if stream else reply


def _invoke(client, prompt, stream):
    invoke = client.invoke_model_with_response_stream if stream else client.invoke_model
    body = {"anthropic_version": "bedrock-2023-05-31", "max_tokens": 9, "messages": said(prompt)}
    reply = invoke(modelId=f"anthropic.{CLAUDE}", body=json.dumps(body))["body"]
    return reply if stream else json.load(reply)


WAYS = [
    *_ways("anthropic", anthropic, "Anthropic", _messages, _keyed),
    *_ways("anthropic-bedrock", anthropic, "AnthropicBedrock", _messages, _signed),
    *_ways("anthropic-vertex", anthropic, "AnthropicVertex", _messages, _vertex),
    *_ways("chat", openai, "OpenAI", _complete, _keyed),
    *_ways("responses", openai, "OpenAI", _respond, _keyed),
    *_ways("azure", openai, "AzureOpenAI", _complete, _azure),
    *_gemini_ways("gemini", _generate),
    *_gemini_ways("interactions", _interact),
    *(Way("converse", bedrock_client, _call_converse, stream) for stream in (False, True)),
    *(Way("invoke", bedrock_client, _invoke, stream) for stream in (False, True)),
]
