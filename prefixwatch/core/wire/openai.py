"""What OpenAI's Chat and Responses formats have in common."""

from typing import Any

from prefixwatch.core.prompt import Block, Kind, Path, Prompt, without
from prefixwatch.core.rules import rules_for
from prefixwatch.core.usage import Json, Usage, count, dig, from_total

# Routers take Anthropic's marker for Claude, in the place where OpenAI takes its own.
MARKER_KEYS = ("prompt_cache_breakpoint", "cache_control")

_TEXT = ("text", "input_text", "output_text")
_ROLES = {"assistant": Kind.ASSISTANT, "tool": Kind.TOOL_RESULT, "function": Kind.TOOL_RESULT}


def read_counts(usage: Json, prompt: str, completion: str) -> Usage | None:
    """Read usage whose prompt count includes cache reads and writes."""
    total = count(usage, prompt)
    if total is None:
        return None
    details = f"{prompt}_details"
    output = count(usage, completion)
    reasoning = count(usage, f"{completion}_details.reasoning_tokens")
    # xAI counts reasoning beside the completion, not within it. Only the total shows that.
    if reasoning and count(usage, "total_tokens") == total + (output or 0) + reasoning:
        output = (output or 0) + reasoning
    read = count(
        usage,
        f"{details}.cached_tokens",
        "prompt_cache_hit_tokens",
        "num_cached_tokens",
        "cached_tokens",
        "cache_read_input_tokens",
    )
    write = count(
        usage,
        f"{details}.cache_write_tokens",
        f"{details}.cache_creation_tokens",
        f"{details}.cache_creation_input_tokens",
        "cache_creation_input_tokens",
    )
    write_long = count(
        usage,
        f"{details}.cache_write_tokens_details.ttl_12h_tokens",
        f"{details}.cache_creation_token_details.ephemeral_1h_input_tokens",
        f"{details}.cache_creation_token_details.ephemeral_12h_input_tokens",
    )
    return from_total(total, read, write, write_long, output)


def marker_on(part: Json) -> Any:
    return part.get("prompt_cache_breakpoint") or part.get("cache_control")


def add_tools(prompt: Prompt, request: Json) -> None:
    for index, tool in enumerate(request.get("tools") or ()):
        if not tool.get("defer_loading"):
            name = tool.get("name") or dig(tool, tool.get("type"), "name") or tool.get("type")
            block = Block(Kind.TOOL, without(tool, *MARKER_KEYS), ("tools", index), name=str(name))
            prompt.add(block, marker_on(tool))


def role_kind(prompt: Prompt, role: Any) -> Kind:
    if role in ("system", "developer"):
        leading = not prompt.blocks or prompt.blocks[-1].kind <= Kind.SYSTEM
        return Kind.SYSTEM if leading else Kind.LATE_SYSTEM
    return _ROLES.get(role, Kind.USER)


def add_content(prompt: Prompt, content: Any, role: Kind, path: Path, message: int) -> None:
    if isinstance(content, str):
        prompt.add(Block(role, content, path, message))
        return
    for index, part in enumerate(content or ()):
        if part.get("type") in _TEXT:
            block = Block(role, part["text"], (*path, index), message)
        else:
            kind = Kind.MEDIA if role is Kind.USER else role
            block = Block(kind, without(part, *MARKER_KEYS), (*path, index), message)
        prompt.add(block, marker_on(part))


def add_implicit_marker(prompt: Prompt, request: Json) -> None:
    options = request.get("prompt_cache_options")
    if request.get("cache_control"):
        prompt.mark_last(frozenset(Kind) - {Kind.THINKING}, request["cache_control"])
    elif (
        rules_for(request.get("model") or "").implicit_marker and dig(options, "mode") != "explicit"
    ):
        prompt.mark_last(frozenset({Kind.USER, Kind.MEDIA, Kind.TOOL_RESULT}), options)
