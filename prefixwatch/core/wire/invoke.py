"""Bedrock InvokeModel, which carries each model's own format and adds Bedrock's counts."""

import re
from dataclasses import replace

from prefixwatch.core.prompt import Block, Kind, Prompt
from prefixwatch.core.usage import Json, Reply, Usage, count, dig
from prefixwatch.core.wire import anthropic, chat, converse
from prefixwatch.core.wire.format import WireFormat


def read_usage(usage: Json) -> Usage | None:
    return anthropic.read_usage(usage) or converse.read_usage(usage) or chat.read_usage(usage)


def read_reply(events: list[Json]) -> Reply | None:
    for read in (anthropic.read_reply, converse.read_reply, chat.read_reply):
        if reply := read(events):
            return reply
    for event in reversed(events):
        if usage := converse.read_usage(event.get("amazon-bedrock-invocationMetrics") or {}):
            return Reply(usage=usage)
    for event in events:
        if (prompt := count(event, "prompt_token_count", "inputTextTokenCount")) is not None:
            output = count(event, "generation_token_count")
            for result in event.get("results") or ():
                output = (output or 0) + (count(result, "tokenCount") or 0)
            return Reply(usage=Usage(uncached=prompt, output=output))
    return None


def read_prompt(request: Json) -> Prompt:
    """Read the request of a model that takes one string."""
    keys = [key for key in ("prompt", "inputText") if isinstance(request.get(key), str)]
    return Prompt([Block(Kind.USER, request[key], (key,), 0) for key in keys])


FORMAT = WireFormat(
    "bedrock-invoke",
    ("invoke",),
    re.compile(r"/model/.+/invoke(-with-response-stream)?$"),
    read_usage,
    read_reply,
    read_prompt,
)
_ANTHROPIC = replace(anthropic.FORMAT, read_reply=read_reply)
_CONVERSE = replace(converse.FORMAT, read_reply=read_reply)
_CHAT = replace(chat.FORMAT, read_reply=read_reply)


def inner_format(request: Json) -> WireFormat:
    if "anthropic_version" in request:
        return _ANTHROPIC
    messages = request.get("messages")
    if not isinstance(messages, list) or not messages:
        return FORMAT
    content = dig(messages[0], "content")
    is_nova = isinstance(content, list) and not any(dig(part, "type") for part in content)
    return _CONVERSE if is_nova else _CHAT
