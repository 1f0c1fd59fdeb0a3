"""Fingerprints the messages that a span may carry. Nothing else is done with their text."""

from itertools import accumulate
from typing import Any

import msgspec

from prefixwatch.collector.otlp.span import Span
from prefixwatch.core.fingerprint import Fingerprinter, pack
from prefixwatch.core.prompt import Block, Kind, Marker, Prompt, without
from prefixwatch.core.usage import Json, Usage, dig
from prefixwatch.core.wire import anthropic, chat, openai, responses

_HIDDEN = ("__REDACTED__", "redacted-by-litellm")
_PARTS = {
    "tool_call": Kind.TOOL_USE,
    "tool_call_response": Kind.TOOL_RESULT,
    "reasoning": Kind.THINKING,
    **dict.fromkeys(("blob", "file", "uri", "image", "image_url"), Kind.MEDIA),
}
_TELLING = (
    "input.value",
    "gen_ai.input.messages",
    "gen_ai.prompt.0.role",
    "llm.input_messages.0.message.role",
)


def fingerprint_of(span: Span, model: str, usage: Usage, keyed: Fingerprinter) -> bytes | None:
    """None if the messages are absent, hidden, cut short or of an unknown shape."""
    if span.is_cut or span.attributes.keys().isdisjoint(_TELLING):
        return None
    try:
        prompt = _as_sent(span) or _as_described(span, model, usage)
        if not prompt.blocks or any(block.value in _HIDDEN for block in prompt.blocks):
            return None
        return pack(keyed(prompt))
    except (AttributeError, LookupError, TypeError, ValueError, RecursionError):
        return None


def _parsed(value: Any) -> Any:
    """An attribute holds a structure, or the same as JSON text."""
    return msgspec.json.decode(value) if isinstance(value, str) else value


def _as_sent(span: Span) -> Prompt | None:
    """OpenInference's instrumentations of the SDKs give the request itself."""
    library = span.library.removeprefix("openinference.instrumentation.")
    if library not in ("anthropic", "openai") or span.first("input.value") in (None, *_HIDDEN):
        return None
    request = _parsed(span.attributes["input.value"])
    if library == "anthropic":
        return anthropic.read_prompt(request)
    return chat.read_prompt(request) if "messages" in request else responses.read_prompt(request)


def _as_described(span: Span, model: str, usage: Usage) -> Prompt:
    prompt = Prompt()
    messages = _messages(span)
    if not messages:
        return prompt
    for tool in _tools(span):
        name = tool.get("name") or dig(tool, "function", "name") or tool.get("type")
        prompt.add(Block(Kind.TOOL, without(tool, *openai.MARKER_KEYS), (), name=str(name)))
    _add_parts(prompt, _system(span), Kind.SYSTEM, -1)
    for index, (role, parts) in enumerate(messages):
        _add_parts(prompt, parts, openai.role_kind(prompt, role), index)
    if not prompt.blocks:
        return prompt
    if usage.cache_write is not None and (usage.cache_read or usage.cache_write):
        prompt.markers.append(_likely_marker(prompt, usage))
    else:
        openai.add_implicit_marker(prompt, {"model": model})
    return prompt


def _likely_marker(prompt: Prompt, usage: Usage) -> Marker:
    """The conventions leave markers out, but the counts show where the cached part ended."""
    ends = list(accumulate(len(msgspec.json.encode(block.value)) for block in prompt.blocks))
    cached = (usage.cache_read or 0) + (usage.cache_write or 0)
    end = ends[-1] * cached / (cached + usage.uncached)
    nearest = min(range(len(ends)), key=lambda block: abs(ends[block] - end))
    return Marker(nearest, bool(usage.cache_write_long))


def _add_parts(prompt: Prompt, parts: list[Any], role: Kind, message: int) -> None:
    for part in parts:
        if isinstance(part, str):
            prompt.add(Block(role, part, (), message))
        elif part.get("type") == "text":
            prompt.add(Block(role, part.get("content") or part.get("text", ""), (), message))
        else:
            block = without(part, *openai.MARKER_KEYS)
            prompt.add(Block(_PARTS.get(part.get("type"), role), block, (), message))


def _system(span: Span) -> list[Any]:
    given = span.first("gen_ai.system_instructions") or []
    return [given] if isinstance(given, str) and not given.startswith("[") else list(_parsed(given))


def _tools(span: Span) -> list[Json]:
    if given := span.first("gen_ai.tool.definitions"):
        return list(map(_parsed, _parsed(given)))
    described = [_parsed(tool["tool.json_schema"]) for tool in _numbered(span, "llm.tools.")]
    return described or _numbered(span, "llm.request.functions.")


def _messages(span: Span) -> list[tuple[str, list[Any]]]:
    """Each message's role and parts."""
    if given := span.first("gen_ai.input.messages"):
        return [(each["role"], each.get("parts") or [each["content"]]) for each in _parsed(given)]
    messages = []
    for fields in _numbered(span, "gen_ai.prompt.") or _numbered(span, "llm.input_messages."):
        role, parts, calls = "user", [], {}
        for name, value in fields.items():
            if name.endswith("role"):
                role = value
            elif "tool_calls." in name:
                calls[name] = value
            elif name.endswith(("content", ".text", ".url")):
                parts.append(str(value))
        messages.append((role, [*parts, calls | {"type": "tool_call"}] if calls else parts))
    return messages


def _numbered(span: Span, prefix: str) -> list[Json]:
    """Gather a list that was flattened to `prefix.0.field`, `prefix.1.field` and so on."""
    items: dict[int, Json] = {}
    for name, value in span.attributes.items():
        if name.startswith(prefix):
            number, _, field = name[len(prefix) :].partition(".")
            if number.isdecimal():
                items.setdefault(int(number), {})[field] = value
    return [items[number] for number in sorted(items)]
