"""OpenAI Chat Completions, and the many hosts that speak it."""

import re

from prefixwatch.core.prompt import Block, Kind, Prompt, present
from prefixwatch.core.usage import Json, Reply, Usage, dig, price_tier
from prefixwatch.core.wire import openai
from prefixwatch.core.wire.format import WireFormat


def read_usage(usage: Json) -> Usage | None:
    return openai.read_counts(usage, "prompt_tokens", "completion_tokens")


def read_reply(events: list[Json]) -> Reply | None:
    # Some hosts repeat running totals in every chunk, so the last one counts.
    for event in reversed(events):
        reported = event.get("usage") or dig(event, "x_groq", "usage")
        if isinstance(reported, dict) and (usage := read_usage(reported)):
            usage.tier = price_tier(event.get("service_tier"))
            return Reply(usage=usage, model=event.get("model"), response_id=event.get("id") or None)
    return None


def read_prompt(request: Json) -> Prompt:
    prompt = Prompt(
        params=present(
            tool_choice=request.get("tool_choice"),
            parallel_tool_calls=request.get("parallel_tool_calls"),
            format=request.get("response_format"),
            effort=request.get("reasoning_effort") or dig(request, "reasoning", "effort"),
            thinking=request.get("thinking"),
            verbosity=request.get("verbosity"),
            cache_key=request.get("prompt_cache_key"),
        )
    )
    openai.add_tools(prompt, request)
    for index, message in enumerate(request.get("messages") or ()):
        path = ("messages", index)
        for key in ("reasoning_details", "reasoning_content"):
            if message.get(key):
                prompt.add(Block(Kind.THINKING, message[key], (*path, key), index))
        kind = openai.role_kind(prompt, message.get("role"))
        openai.add_content(prompt, message.get("content") or None, kind, (*path, "content"), index)
        for number, call in enumerate(message.get("tool_calls") or ()):
            prompt.add(Block(Kind.TOOL_USE, call, (*path, "tool_calls", number), index))
        if marker := openai.marker_on(message):
            prompt.mark(marker)
    openai.add_implicit_marker(prompt, request)
    return prompt


FORMAT = WireFormat(
    "openai-chat",
    ("openai", "chat", "chat-completions"),
    re.compile(r"/chat/completions$"),
    read_usage,
    read_reply,
    read_prompt,
)
