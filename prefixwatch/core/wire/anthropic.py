"""Anthropic Messages. Its input count leaves out cache reads and writes."""

import re
from typing import Any

from prefixwatch.core.prompt import Block, Kind, Path, Prompt, present, without
from prefixwatch.core.usage import Json, Reply, Usage, count, dig, price_tier
from prefixwatch.core.wire.format import WireFormat

_ROLES = {"assistant": Kind.ASSISTANT, "system": Kind.LATE_SYSTEM}
_CACHEABLE = frozenset(Kind) - {Kind.THINKING}


def read_usage(usage: Json) -> Usage | None:
    total = _counts(usage)
    if total is None:
        return None
    # The top-level counts leave out compaction and the work of other models.
    steps = [step for step in usage.get("iterations") or () if isinstance(step, dict)]
    if any(step.get("type") not in (None, "message") for step in steps):
        total = _sum_steps(steps)
    total.tier = price_tier(usage.get("speed")) or price_tier(usage.get("service_tier"))
    total.geo = "us" if usage.get("inference_geo") == "us" else None
    return total


def _counts(usage: Json) -> Usage | None:
    uncached = count(usage, "input_tokens")
    if uncached is None:
        return None
    write = count(usage, "cache_creation_input_tokens")
    long = count(usage, "cache_creation.ephemeral_1h_input_tokens")
    if write is None and long is not None:
        write = long + (count(usage, "cache_creation.ephemeral_5m_input_tokens") or 0)
    return Usage(
        uncached=uncached,
        cache_read=count(usage, "cache_read_input_tokens"),
        cache_write=write,
        cache_write_long=long and min(long, write or 0),
        output=count(usage, "output_tokens"),
    )


def _sum_steps(steps: list[Json]) -> Usage:
    answering = next((s.get("model") for s in steps if s.get("type") == "fallback_message"), None)
    total = Usage(uncached=0)
    for step in steps:
        counts, model = _counts(step), step.get("model")
        if counts is None:
            continue
        into = total
        if model and model != answering and (answering or step.get("type") == "advisor_message"):
            into = total.other_models.setdefault(str(model), Usage(uncached=0))
        for name in ("uncached", "cache_read", "cache_write", "cache_write_long", "output"):
            if (tokens := getattr(counts, name)) is not None:
                setattr(into, name, (getattr(into, name) or 0) + tokens)
    return total


def read_reply(events: list[Json]) -> Reply | None:
    message: Json = {}
    merged: Json = {}
    partial = False
    for event in events:
        kind = event.get("type")
        body: Any = event.get("message") if kind == "message_start" else event
        if not isinstance(dig(body, "usage"), dict):
            continue
        partial = kind == "message_start"
        message = message or body
        # A stream's counts are running totals, so later ones replace earlier ones.
        merged.update(present(**body["usage"]))
    usage = read_usage(merged)
    if usage is None:
        return None
    return Reply(
        usage=usage,
        model=message.get("model"),
        response_id=message.get("id"),
        miss_reason=dig(message, "diagnostics", "cache_miss_reason", "type"),
        partial=partial,
    )


def read_prompt(request: Json) -> Prompt:
    prompt = Prompt(
        params=present(
            tool_choice=request.get("tool_choice"),
            thinking=request.get("thinking"),
            effort=dig(request, "output_config", "effort"),
            format=dig(request, "output_config", "format"),
            speed=request.get("speed"),
        )
    )
    for index, tool in enumerate(request.get("tools") or ()):
        if not tool.get("defer_loading"):
            name = str(tool.get("name") or tool.get("type"))
            block = Block(Kind.TOOL, without(tool, "cache_control"), ("tools", index), name=name)
            prompt.add(block, tool.get("cache_control"))
    _add_content(prompt, request.get("system"), Kind.SYSTEM, ("system",), -1)
    for index, message in enumerate(request.get("messages") or ()):
        kind = _ROLES.get(message.get("role"), Kind.USER)
        _add_content(prompt, message.get("content"), kind, ("messages", index, "content"), index)
    if request.get("cache_control"):
        prompt.mark_last(_CACHEABLE, request["cache_control"])
    return prompt


def _add_content(prompt: Prompt, content: Any, role: Kind, path: Path, message: int) -> None:
    if isinstance(content, str):
        if content:
            prompt.add(Block(role, content, path, message))
        return
    for index, part in enumerate(content or ()):
        value, marker = _unmarked(part)
        prompt.add(Block(_kind(part, role), value, (*path, index), message), marker)


def _unmarked(part: Json) -> tuple[Any, Any]:
    """A part's value and its marker, which a tool result may carry on its own content."""
    marker = part.get("cache_control")
    if part.get("type") == "text" and not part.get("citations"):
        return part["text"], marker
    value = without(part, "cache_control") if "cache_control" in part else part
    inner = part.get("content")
    if isinstance(inner, list) and any(dig(item, "cache_control") for item in inner):
        marker = marker or next(
            item["cache_control"] for item in inner if dig(item, "cache_control")
        )
        value = {**value, "content": [without(item, "cache_control") for item in inner]}
    return value, marker


def _kind(part: Json, role: Kind) -> Kind:
    name = part.get("type") or ""
    if name == "text" or role is Kind.SYSTEM:
        return role
    if name.endswith("tool_use"):
        return Kind.TOOL_USE
    if name.endswith("tool_result"):
        return Kind.TOOL_RESULT
    if name.endswith("thinking"):
        return Kind.THINKING
    is_text = dig(part, "source", "type") in ("text", "content")
    return Kind.MEDIA if name in ("image", "document") and not is_text else role


FORMAT = WireFormat(
    "anthropic-messages",
    ("anthropic", "messages"),
    re.compile(r"/messages$|:(stream)?rawPredict$", re.IGNORECASE),
    read_usage,
    read_reply,
    read_prompt,
)
