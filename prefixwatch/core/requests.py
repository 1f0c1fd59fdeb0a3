"""Reads requests as a developer has them: bodies, an SDK call's arguments, or logged exchanges."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import msgspec

from prefixwatch.core.clock import to_micros
from prefixwatch.core.hosts import endpoint_of
from prefixwatch.core.prompt import Prompt
from prefixwatch.core.usage import Json, dig
from prefixwatch.core.wire import WireFormat, format_named, format_of

_GEMINI_CONFIG = (
    "system_instruction",
    "systemInstruction",
    "tools",
    "tool_config",
    "cached_content",
)
_CHAT_KEYS = {
    "max_completion_tokens",
    "response_format",
    "prompt_cache_key",
    "prompt_cache_options",
}


@dataclass(frozen=True)
class Request:
    place: str
    """What to call it in a message, such as "line 3"."""
    model: str
    prompt: Prompt
    template: str | None = None
    time: int | None = None


def read_request(given: Any, place: str, api: str | None = None) -> Request:
    """Raises ValueError, which names the place, if it is no request to a model."""
    try:
        request = _read(given, place, api)
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from None
    except (AttributeError, KeyError, TypeError, RecursionError):
        raise ValueError(f"{place}: not shaped like a request to a model API") from None
    if not request.prompt.blocks:
        raise ValueError(f"{place}: it holds no tools, system text or messages")
    return request


def _read(given: Any, place: str, api: str | None) -> Request:
    if hasattr(given, "url") and hasattr(given, "content"):  # As a mock transport is handed it.
        given = {"url": str(given.url), "request": given.content}
    outer = _as_json(given)
    logged, body = (outer, _as_json(outer["request"])) if "request" in outer else ({}, outer)
    # The SDKs send `extra_body` as part of the body. boto3 takes InvokeModel's body as text.
    body = body | _as_json(body.get("extra_body") or body.get("body") or {})
    if "contents" in body:
        body = _gemini_body(body)
    endpoint = endpoint_of(logged.get("url") or "")
    wire = format_named(api) if api else format_of(endpoint.path, body) or _format_by_shape(body)
    model = body.get("model") or body.get("modelId") or endpoint.model or ""
    time = logged.get("time") and msgspec.convert(logged["time"], datetime, strict=False)
    template = msgspec.convert(logged.get("template"), str | None)
    prompt = wire.read_prompt(body)
    return Request(place, str(model), prompt, template, to_micros(time) if time else None)


def _as_json(value: Any) -> Json:
    if isinstance(value, str | bytes):
        return msgspec.json.decode(value, type=Json)
    plain: Json = _plain(value)
    if not isinstance(plain, dict):
        raise TypeError
    return plain


def _plain(value: Any) -> Any:
    """A copy as it would be sent: the SDKs' objects as JSON, their `omit` left out."""
    if hasattr(value, "model_dump") and not isinstance(value, type):
        return value.model_dump(mode="json", exclude_none=True)
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items() if not _is_omitted(item)}
    if isinstance(value, str | bytes | int | float | None):
        return value
    return list(map(_plain, value)) if isinstance(value, Iterable) else repr(value)


def _is_omitted(value: object) -> bool:
    return type(value).__name__ in ("Omit", "NotGiven")


def _gemini_body(body: Json) -> Json:
    """Google's SDK takes tools and system text in `config`, and bare text for any content."""

    def content(item: Any) -> Any:
        if dig(item, "parts") is not None:
            return item
        parts = item if isinstance(item, list) else [item]
        return {"parts": [{"text": part} if isinstance(part, str) else part for part in parts]}

    config = body.get("config") or {}
    body = body | {key: config[key] for key in _GEMINI_CONFIG if key in config}
    contents = body["contents"] if isinstance(body["contents"], list) else [body["contents"]]
    system = {key: content(body[key]) for key in _GEMINI_CONFIG[:2] if body.get(key)}
    return body | system | {"contents": list(map(content, contents))}


def _format_by_shape(body: Json) -> WireFormat:
    if "contents" in body or "system_instruction" in body:
        return format_named("gemini")
    if "messages" not in body:
        if "input" in body or "instructions" in body:
            return format_named("responses")
        raise ValueError("it has no `messages`, `input` or `contents`, so it is no request")
    messages = body["messages"]
    lists = [m["content"] for m in messages if isinstance(m.get("content"), list)]
    if any(isinstance(part, dict) and "type" not in part for parts in lists for part in parts):
        return format_named("converse")
    is_chat = "system" not in body and (
        not _CHAT_KEYS.isdisjoint(body)
        or any(dig(tool, "function") for tool in body.get("tools") or ())
        or any(m.get("role") in ("developer", "tool") or "tool_calls" in m for m in messages)
        or any(m.get("role") == "system" for m in messages[:1])
        or "claude" not in str(body.get("model", "claude"))
    )
    return format_named("chat" if is_chat else "anthropic")
