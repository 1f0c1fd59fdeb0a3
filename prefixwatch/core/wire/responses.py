"""OpenAI Responses."""

import re
from typing import Any

from prefixwatch.core.prompt import Block, Kind, Prompt, present, without
from prefixwatch.core.rules import rules_for
from prefixwatch.core.usage import Json, Reply, Usage, dig, price_tier
from prefixwatch.core.wire import openai
from prefixwatch.core.wire.format import WireFormat


def read_usage(usage: Json) -> Usage | None:
    return openai.read_counts(usage, "input_tokens", "output_tokens")


def read_reply(events: list[Json]) -> Reply | None:
    for event in reversed(events):
        response: Any = event.get("response", event)
        reported = dig(response, "usage")
        if isinstance(reported, dict) and (usage := read_usage(reported)):
            usage.tier = price_tier(response.get("service_tier"))
            return Reply(
                usage=usage,
                model=response.get("model"),
                response_id=response.get("id") or None,
                miss_reason=dig(response, "prompt_cache_diagnostics", "reason"),
            )
    return None


def read_prompt(request: Json) -> Prompt:
    prompt = Prompt(
        params=present(
            tool_choice=request.get("tool_choice"),
            parallel_tool_calls=request.get("parallel_tool_calls"),
            format=dig(request, "text", "format"),
            effort=dig(request, "reasoning", "effort"),
            verbosity=dig(request, "text", "verbosity"),
            cache_key=request.get("prompt_cache_key"),
        ),
        continued=any(
            request.get(key) for key in ("previous_response_id", "conversation", "prompt")
        ),
    )
    openai.add_tools(prompt, request)
    instructions = request.get("instructions") or None
    instructions_last = rules_for(request.get("model") or "").instructions_last
    if not instructions_last:
        openai.add_content(prompt, instructions, Kind.SYSTEM, ("instructions",), -1)
    items = request.get("input")
    if isinstance(items, str):
        prompt.add(Block(Kind.USER, items, ("input",), 0))
    else:
        for index, item in enumerate(items or ()):
            _add_item(prompt, item, index)
    openai.add_implicit_marker(prompt, request)
    if instructions_last:
        openai.add_content(prompt, instructions, Kind.SYSTEM, ("instructions",), -1)
    return prompt


def _add_item(prompt: Prompt, item: Json, index: int) -> None:
    path = ("input", index)
    name = item.get("type") or "message"
    if name == "message":
        kind = openai.role_kind(prompt, item.get("role"))
        openai.add_content(prompt, item.get("content"), kind, (*path, "content"), index)
    elif name == "function_call_output":
        openai.add_content(prompt, item.get("output"), Kind.TOOL_RESULT, (*path, "output"), index)
    else:
        kind = Kind.TOOL_RESULT if name.endswith("_output") else Kind.TOOL_USE
        if name in ("reasoning", "compaction"):
            kind = Kind.THINKING
        block = Block(kind, without(item, *openai.MARKER_KEYS), path, index)
        prompt.add(block, openai.marker_on(item))


FORMAT = WireFormat(
    "openai-responses",
    ("responses",),
    re.compile(r"/responses(/compact)?$"),
    read_usage,
    read_reply,
    read_prompt,
)
