"""A span's token counts, in each spelling that instrumentations use."""

from contextlib import suppress

from prefixwatch.core.usage import Json, Usage, from_total

_SPELLINGS = {
    "input": (
        "gen_ai.usage.input_tokens",
        "gen_ai.usage.prompt_tokens",
        "llm.token_count.prompt",
        "llm.usage.prompt_tokens",
    ),
    "output": (
        "gen_ai.usage.output_tokens",
        "gen_ai.usage.completion_tokens",
        "llm.token_count.completion",
        "llm.usage.completion_tokens",
    ),
    "read": (
        "gen_ai.usage.cache_read.input_tokens",
        "gen_ai.usage.cache_read_input_tokens",
        "gen_ai.usage.input_tokens.cached",
        "gen_ai.usage.details.cache_read_tokens",
        "gen_ai.usage.details.cache_read_input_tokens",
        "llm.token_count.prompt_details.cache_read",
        "ai.usage.cachedInputTokens",
        "ai.usage.inputTokenDetails.cacheReadTokens",
    ),
    "write": (
        "gen_ai.usage.cache_write.input_tokens",
        "gen_ai.usage.cache_write_input_tokens",
        "gen_ai.usage.cache_creation.input_tokens",
        "gen_ai.usage.cache_creation_input_tokens",
        "gen_ai.usage.input_tokens.cache_write",
        "gen_ai.usage.details.cache_write_tokens",
        "gen_ai.usage.details.cache_creation_input_tokens",
        "llm.token_count.prompt_details.cache_write",
        "ai.usage.inputTokenDetails.cacheWriteTokens",
    ),
    "long": ("anthropic.usage.cache_creation.ephemeral_1h_input_tokens",),
}
_COUNT_NAMED = {name: count for count, names in _SPELLINGS.items() for name in names}


def reports_input(attributes: Json) -> bool:
    return not attributes.keys().isdisjoint(_SPELLINGS["input"])


def read_counts(attributes: Json, may_leave_out_cache: bool) -> Usage:
    """The conventions put the cache inside the input count.

    Some instrumentations pass on Anthropic's or Bedrock's own count, which leaves it out. That
    shows when the cache is larger than the input.
    """
    counts: dict[str, int] = {}
    for name in attributes.keys() & _COUNT_NAMED.keys():
        count = _COUNT_NAMED[name]
        counts[count] = max(counts.get(count, 0), _tokens(name, attributes[name]))
    total, read, write = counts["input"], counts.get("read"), counts.get("write")
    cached = (read or 0) + (write or 0)
    if may_leave_out_cache and cached > total:
        total += cached
    return from_total(total, read, write, counts.get("long"), counts.get("output"))


def _tokens(name: str, value: object) -> int:
    if isinstance(value, str):
        with suppress(ValueError):
            value = float(value)
    if isinstance(value, bool) or not isinstance(value, int | float) or value < 0 or value % 1:
        raise ValueError(f"{name} is not a token count")
    return int(value)
