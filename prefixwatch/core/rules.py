"""Each provider's cache rules, as dated data."""

import re
from dataclasses import dataclass, replace
from datetime import date
from functools import lru_cache

from prefixwatch.core.clock import HOUR, MINUTE


@dataclass(frozen=True, slots=True)
class CacheRules:
    family: str
    checked: date
    """When these rules were last compared with the provider's documentation."""
    ttl: int
    min_tokens: int
    long_ttl: int | None = None
    max_markers: int = 0
    """0 for an automatic cache, which stores every prefix unasked."""
    lookback: int | None = None
    """How many positions a marker searches for an entry, its own included."""
    implicit_marker: bool = False
    """Unless told not to, the provider marks the latest user or tool message."""
    read_step: int = 1
    """Reads are rounded down to a multiple of this."""
    instructions_last: bool = False
    """Top-level `instructions` come after the input, so they are never cached."""
    joins_tool_runs: bool = False
    """On its maker's own API, a run of tool calls or of results is one lookback position."""
    reads_short_prefixes: bool = False
    """No minimum is known, so `min_tokens` only says from what length a miss is judged."""
    system_params: tuple[str, ...] = ()
    """Parameters whose change keeps the tools cached. Any not listed here loses everything."""
    message_params: tuple[str, ...] = ("tool_choice",)
    """Parameters whose change keeps tools and system text cached."""


_CHECKED = date(2027, 1, 2)
_CLAUDE = CacheRules(
    "claude",
    _CHECKED,
    5 * MINUTE,
    1024,
    HOUR,
    max_markers=4,
    lookback=20,
    joins_tool_runs=True,
    system_params=("speed", "format"),
    message_params=("tool_choice", "thinking", "effort"),
)
_GPT = CacheRules("gpt", _CHECKED, 30 * MINUTE, 1024, 12 * HOUR, 4, implicit_marker=True)
_OLDER_GPT = CacheRules("older-gpt", _CHECKED, 30 * MINUTE, 1024, read_step=128)
# Google and self-hosted engines promise no lifetime. Five minutes is our cautious assumption.
_GEMINI = CacheRules("gemini", _CHECKED, 5 * MINUTE, 4096)
_AUTOMATIC = CacheRules("automatic", _CHECKED, 5 * MINUTE, 1024, reads_short_prefixes=True)

# Searched in order, in the model's name with its dots written as dashes.
_BY_MODEL = (
    (r"claude-(opus-5|sonnet-5-[5-9]\b|haiku-5|fable|mythos-5)", replace(_CLAUDE, min_tokens=512)),
    (r"claude-(opus-4-7|3(-5)?-haiku)", replace(_CLAUDE, min_tokens=2048)),
    (r"claude-(opus-4-[56]\b|haiku-4-5|4-[56]-(opus|haiku))", replace(_CLAUDE, min_tokens=4096)),
    (r"claude", _CLAUDE),
    (r"amazon-nova", CacheRules("nova", _CHECKED, 5 * MINUTE, 1024, max_markers=4, lookback=20)),
    (r"gpt-(6-[2-9]|[7-9])\b", replace(_GPT, instructions_last=True)),
    (r"gpt-(5-[6-9]|6)\b", _GPT),
    (r"gpt-\d|(^|/)o\d", _OLDER_GPT),
    (r"gemini-2", replace(_GEMINI, min_tokens=2048)),
    (r"gemini-4-argon", replace(_GEMINI, min_tokens=6144)),
    (r"gemini", _GEMINI),
)


@lru_cache(maxsize=4096)
def rules_for(model: str) -> CacheRules:
    """The rules of a model's cache, which follow the model from host to host."""
    name = model.lower().replace(".", "-")
    return next((rules for pattern, rules in _BY_MODEL if re.search(pattern, name)), _AUTOMATIC)
