"""A rewrite as a diff, with nothing sent."""

import difflib
import json
from collections.abc import Iterator, Sequence
from typing import Any

from prefixwatch.client.fixes.declared import labelled_lines, without_signs
from prefixwatch.client.fixes.optimizer import Optimizer, Target
from prefixwatch.client.fixes.options import Options
from prefixwatch.client.labels import Labels
from prefixwatch.core.clock import SECOND
from prefixwatch.core.hosts import maker_of
from prefixwatch.core.usage import Json, dig
from prefixwatch.core.wire import format_named

_WIDEST = 160


def diff_of(
    requests: Sequence[Json], options: Options, provider: str | None, api: str | None
) -> str:
    request = requests[-1]
    model = str(request.get("model") or request.get("modelId") or "")
    wire = format_named(api or _api_of(request, model, provider))
    is_anthropic = wire.name == "anthropic-messages"
    target = Target(wire, model, "", provider or maker_of(model), is_anthropic)
    optimizer = Optimizer(options)
    if len(requests) == 1:
        # It stands for a prompt that recurs, with another time and other ids.
        requests = [_varied(request), request]
    for number, each in enumerate(requests):
        rewrite = optimizer.rewrite(each, target, Labels(), number * 30 * SECOND)
        optimizer.settle(rewrite, True)
    names = ", ".join(sorted(rewrite.fixes))
    old, new = (list(_lines(body, "")) for body in (request, rewrite.request))
    diff = [*difflib.unified_diff(old, new, "original", f"optimized: {names}", n=2, lineterm="")]
    diff += [f"+header {name}: {value}" for name, value in rewrite.headers.items()]
    shown = [line if len(line) <= _WIDEST else line[: _WIDEST - 3] + "..." for line in diff]
    return "\n".join(shown) or "No change."


def _api_of(request: Json, model: str, provider: str | None) -> str:
    for key, api in (("contents", "gemini"), ("input", "responses"), ("modelId", "converse")):
        if key in request:
            return api
    if "messages" not in request:
        raise ValueError("give the arguments of a model call, such as {'model': …, 'messages': …}")
    is_chat = provider == "openrouter" or any(
        dig(message, "role") == "system" for message in request["messages"][:1]
    )
    return "anthropic" if "system" in request or ("claude" in model and not is_chat) else "chat"


def _varied(value: Any) -> Any:
    if isinstance(value, dict):
        is_said = value.get("role") not in (None, "system", "developer") and "parts" not in value
        return value if is_said else {key: _varied(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_varied(item) for item in value]
    if not isinstance(value, str) or "\n" not in value:
        return value
    lines = value.split("\n")
    volatile = labelled_lines(lines)
    return "\n".join(line + "0" * (at in volatile) for at, line in enumerate(lines))


def _lines(value: Any, path: str) -> Iterator[str]:
    """A line for each value and for each line of text, which keeps a diff short."""
    if isinstance(value, dict) and path.endswith(("cache_control", "cachePoint", "breakpoint")):
        yield f"{path}: {json.dumps(value)}"
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _lines(item, f"{path}.{key}" if path else key)
    elif isinstance(value, list | tuple):
        for number, item in enumerate(value):
            yield from _lines(item, f"{path}[{number}]")
    elif isinstance(value, str) and ("\n" in value or path.endswith(("text", "content", "system"))):
        yield f"{path}:"
        yield from (f"    {line}" for line in without_signs(value).split("\n"))
    else:
        yield f"{path}: {json.dumps(value, default=repr, ensure_ascii=False)}"
