"""Bedrock Converse. Its input count leaves out the cache, and a marker is a block of its own."""

import re
from typing import Any

from prefixwatch.core.prompt import Block, Kind, Path, Prompt, present
from prefixwatch.core.usage import Json, Reply, Usage, count, dig, price_tier
from prefixwatch.core.wire.format import WireFormat

_ROLES = {"assistant": Kind.ASSISTANT, "system": Kind.LATE_SYSTEM}
_PARTS = {
    "toolUse": Kind.TOOL_USE,
    "toolResult": Kind.TOOL_RESULT,
    "reasoningContent": Kind.THINKING,
    **dict.fromkeys(("image", "document", "video", "audio"), Kind.MEDIA),
}


def read_usage(usage: Json) -> Usage | None:
    uncached = count(usage, "inputTokens", "inputTokenCount")
    if uncached is None:
        return None
    write = count(usage, "cacheWriteInputTokens", "cacheWriteInputTokenCount")
    details = usage.get("cacheDetails")
    long = None
    if details:
        long = sum(count(part, "inputTokens") or 0 for part in details if dig(part, "ttl") == "1h")
    return Usage(
        uncached=uncached,
        cache_read=count(usage, "cacheReadInputTokens", "cacheReadInputTokenCount"),
        cache_write=write,
        cache_write_long=long and min(long, write or 0),
        output=count(usage, "outputTokens", "outputTokenCount"),
    )


def read_reply(events: list[Json]) -> Reply | None:
    for event in reversed(events):
        body = event if "usage" in event else event.get("metadata")
        reported = dig(body, "usage")
        if isinstance(reported, dict) and (usage := read_usage(reported)):
            usage.tier = price_tier(dig(body, "serviceTier", "type"))
            return Reply(usage=usage)
    return None


def read_prompt(request: Json) -> Prompt:
    extra = request.get("additionalModelRequestFields")
    prompt = Prompt(
        params=present(
            tool_choice=dig(request, "toolConfig", "toolChoice"),
            thinking=dig(extra, "thinking") or dig(extra, "reasoning_config"),
            effort=dig(extra, "output_config", "effort"),
            format=dig(request, "outputConfig", "textFormat"),
        )
    )
    _add_parts(prompt, dig(request, "toolConfig", "tools"), Kind.TOOL, ("toolConfig", "tools"), -1)
    _add_parts(prompt, request.get("system"), Kind.SYSTEM, ("system",), -1)
    for index, message in enumerate(request.get("messages") or ()):
        role = _ROLES.get(message.get("role"), Kind.USER)
        _add_parts(prompt, message.get("content"), role, ("messages", index, "content"), index)
    return prompt


def _add_parts(prompt: Prompt, parts: Any, role: Kind, path: Path, message: int) -> None:
    for index, part in enumerate(parts or ()):
        field = next(iter(part), "")
        if field == "cachePoint":
            prompt.mark(part[field])
        elif field == "text":
            prompt.add(Block(role, part[field], (*path, index), message))
        else:
            name = str(dig(part, field, "name") or field) if role is Kind.TOOL else ""
            prompt.add(Block(_PARTS.get(field, role), part, (*path, index), message, name))


FORMAT = WireFormat(
    "bedrock-converse",
    ("bedrock", "converse"),
    re.compile(r"/converse(-stream)?$"),
    read_usage,
    read_reply,
    read_prompt,
)
