"""Gemini's generateContent and Interactions. The prompt count includes cache reads."""

import re
from typing import Any

from prefixwatch.core.prompt import Block, Kind, Path, Prompt, present
from prefixwatch.core.usage import Json, Reply, Usage, count, dig, from_total, price_tier
from prefixwatch.core.wire.format import WireFormat

_PARTS = {
    "functioncall": Kind.TOOL_USE,
    "functionresponse": Kind.TOOL_RESULT,
    "inlinedata": Kind.MEDIA,
    "filedata": Kind.MEDIA,
}
_STEPS = {
    "model_output": Kind.ASSISTANT,
    "thought": Kind.THINKING,
    "function_call": Kind.TOOL_USE,
    "function_result": Kind.TOOL_RESULT,
    **dict.fromkeys(("image", "audio", "video", "document"), Kind.MEDIA),
}


def _snake(name: str) -> str:
    return re.sub("[A-Z]", lambda capital: "_" + capital[0].lower(), name)


def _spelling(value: Json, name: str) -> str:
    """The API takes every key in camel case and in snake case."""
    return name if name in value else _snake(name)


def _get(value: Any, name: str) -> Any:
    return value.get(_spelling(value, name)) if isinstance(value, dict) else None


def read_usage(usage: Json) -> Usage | None:
    def tokens(name: str, in_interactions: str) -> int | None:
        return count(usage, _spelling(usage, name), in_interactions)

    prompt = tokens("promptTokenCount", "total_input_tokens")
    if prompt is None:
        return None
    # Gemini leaves out every count that is 0, so a missing one is no unknown.
    counts = from_total(
        prompt + (tokens("toolUsePromptTokenCount", "total_tool_use_tokens") or 0),
        tokens("cachedContentTokenCount", "total_cached_tokens") or 0,
        None,
        None,
        (tokens("candidatesTokenCount", "total_output_tokens") or 0)
        + (tokens("thoughtsTokenCount", "total_thought_tokens") or 0),
    )
    counts.tier = price_tier(_get(usage, "trafficType")) or price_tier(_get(usage, "serviceTier"))
    return counts


def read_reply(events: list[Json]) -> Reply | None:
    for event in reversed(events):
        body: Any = event.get("interaction", event)
        reported = _get(body, "usageMetadata") or dig(body, "usage")
        if isinstance(reported, dict) and (usage := read_usage(reported)):
            usage.tier = usage.tier or price_tier(body.get("service_tier"))
            model = _get(body, "modelVersion") or body.get("model")
            return Reply(
                usage=usage,
                model=model.removeprefix("models/") if isinstance(model, str) else None,
                response_id=_get(body, "responseId") or body.get("id"),
            )
    return None


def read_prompt(request: Json) -> Prompt:
    config = _get(request, "generationConfig")
    prompt = Prompt(
        params=present(
            tool_choice=_get(request, "toolConfig"),
            thinking=_get(config, "thinkingConfig"),
            cached_content=_get(request, "cachedContent"),
        ),
        continued=bool(_get(request, "cachedContent") or request.get("previous_interaction_id")),
    )
    for index, tool in enumerate(request.get("tools") or ()):
        key = _spelling(tool, "functionDeclarations")
        for number, declared in enumerate(tool.get(key) or ()):
            path = ("tools", index, key, number)
            prompt.add(Block(Kind.TOOL, declared, path, name=str(declared.get("name"))))
        if key not in tool:
            name = tool.get("name") or tool.get("type") or next(iter(tool), "")
            prompt.add(Block(Kind.TOOL, tool, ("tools", index), name=str(name)))
    key = _spelling(request, "systemInstruction")
    _add_parts(prompt, request.get(key), Kind.SYSTEM, (key,), -1)
    for index, content in enumerate(request.get("contents") or ()):
        role = Kind.ASSISTANT if content.get("role") == "model" else Kind.USER
        _add_parts(prompt, content, role, ("contents", index), index)
    steps = request.get("input")
    if isinstance(steps, list):
        for index, step in enumerate(steps):
            prompt.add(
                Block(_STEPS.get(step.get("type"), Kind.USER), step, ("input", index), index)
            )
    elif steps:
        prompt.add(Block(Kind.USER, steps, ("input",), 0))
    return prompt


def _add_parts(prompt: Prompt, content: Any, role: Kind, path: Path, message: int) -> None:
    if isinstance(content, str):
        prompt.add(Block(role, content, path, message))
        return
    for index, part in enumerate(dig(content, "parts") or ()):
        fields = [key.replace("_", "").lower() for key, value in part.items() if value]
        kind = next((_PARTS[field] for field in fields if field in _PARTS), role)
        if "thought" in fields:
            kind = Kind.THINKING
        value = part["text"] if fields == ["text"] else part
        prompt.add(Block(kind, value, (*path, "parts", index), message))


FORMAT = WireFormat(
    "gemini",
    ("google", "gemini-interactions"),
    re.compile(r":(stream)?generateContent$|/interactions$", re.IGNORECASE),
    read_usage,
    read_reply,
    read_prompt,
)
