"""What token counts alone can tell: that a cached prefix expired, or was paid for again."""

from prefixwatch.analytics.diagnosis.seen import SMALLEST_MISS, Seen, ttl_of, ttl_place
from prefixwatch.analytics.memory import Memory
from prefixwatch.analytics.remedies import REWRITTEN
from prefixwatch.analytics.verdict import Miss
from prefixwatch.core.causes import Cause
from prefixwatch.core.rules import CacheRules

_SHRUNK = 0.9
"""A prompt with less than this of the last one's length is a summary or a fresh start."""

_SAME_SIZE = 0.02


def by_counts(
    memory: Memory, call: Seen, rules: CacheRules, expires: int, is_labelled: bool
) -> tuple[Seen | None, list[Miss]]:
    """The call that this one goes on from, if any, and what it missed."""
    verdict = call.verdict
    if not verdict.conversation:
        key: tuple[str, ...] = ("last", verdict.template, verdict.scope, verdict.model)
        earlier = memory.swap(key, call, expires)
        if earlier is None or call.read or not (call.cached and earlier.cached):
            return None, []
        return _in_template(earlier, call, rules, is_labelled)
    earlier = memory.swap(("turn", verdict.template, verdict.conversation), call, expires)
    if earlier is None or call.tokens < _SHRUNK * earlier.tokens:
        return None, []
    if call.read >= earlier.cached > 0 and rules.max_markers:
        return earlier, []
    return earlier, _in_conversation(memory, earlier, call, rules)


def _in_conversation(memory: Memory, earlier: Seen, call: Seen, rules: CacheRules) -> list[Miss]:
    verdict, before = call.verdict, earlier.verdict
    is_unmarked = bool(rules.max_markers) and not (earlier.cached or call.cached)
    held = earlier.cached if rules.max_markers and not is_unmarked else earlier.tokens
    lost = min(held, call.tokens) - call.read
    if held < rules.min_tokens or lost < SMALLEST_MISS + rules.read_step:
        return []
    if is_unmarked:
        return [Miss(Cause.NO_MARKER, "the end of the prompt", lost)]
    # Reading just what an older call wrote is a branch, such as a retry or a parallel agent.
    if memory.get(((verdict.scope, verdict.model), call.read, verdict.conversation)):
        return []
    # A much longer prompt is more likely the main thread, resumed after a side call.
    if verdict.model != before.model and _SHRUNK * call.tokens > earlier.tokens:
        return []
    miss = _by_time(earlier, call, rules, lost)
    if miss.cause is Cause.EXPIRED:  # Staying with the model would not have helped.
        return [miss]
    if verdict.model != before.model:
        return [Miss(Cause.MODEL_CHANGED, "model", lost)]
    return [Miss(Cause.ROUTE_CHANGED, "scope", lost) if verdict.scope != before.scope else miss]


def _in_template(
    earlier: Seen, call: Seen, rules: CacheRules, is_labelled: bool
) -> tuple[Seen | None, list[Miss]]:
    """For a call that wrote and read nothing, where nothing says which calls belong together."""
    miss = _by_time(earlier, call, rules, min(earlier.cached, call.cached))
    is_same_size = abs(call.cached - earlier.cached) <= _SAME_SIZE * call.cached * is_labelled
    if is_same_size or (is_labelled and miss.cause is Cause.UNEXPLAINED):
        return earlier, [miss]
    return None, []


def _by_time(earlier: Seen, call: Seen, rules: CacheRules, lost: int) -> Miss:
    wrote = earlier if earlier.verdict.cache_write else call
    ttl = ttl_of(rules, 0 < wrote.long == wrote.verdict.cache_write)
    if call.verdict.time - earlier.verdict.time > ttl:
        return Miss(Cause.EXPIRED, ttl_place(ttl), lost)
    return Miss(Cause.UNEXPLAINED, REWRITTEN, lost)
