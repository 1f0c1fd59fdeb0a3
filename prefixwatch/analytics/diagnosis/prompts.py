"""Says why a fingerprinted call read less than its best earlier match allowed.

The provider's counts say how much was missed. The fingerprints only say why.
"""

from typing import NamedTuple

from prefixwatch.analytics.diagnosis.matching import Match, Sent, has_answer
from prefixwatch.analytics.diagnosis.seen import SMALLEST_MISS, ttl_of, ttl_place
from prefixwatch.analytics.verdict import Miss
from prefixwatch.core.causes import Cause
from prefixwatch.core.difference import Difference, changed_parameter, place_of
from prefixwatch.core.fingerprint import Fingerprint
from prefixwatch.core.rules import CacheRules

_ESTIMATE_ERROR = 0.5
"""Tokens worked out from sizes can be far off. With no fault in sight, half must be missing."""


class _Obstacle(NamedTuple):
    start: float
    """The reusable tokens ahead of it."""
    cause: Cause
    place: str
    telling: bool = True


class _Reusable(NamedTuple):
    """The old text in a prompt."""

    kept: list[float]
    scale: float
    tokens: int
    is_exact: bool
    """It is the whole of the earlier prompt, which the provider counted."""

    def before(self, block: int) -> float:
        return sum(self.kept[:block]) * self.scale


def explain(call: Sent, match: Match, rules: CacheRules) -> list[Miss]:
    reusable = _reusable(call, match, rules)
    least = SMALLEST_MISS + rules.read_step - 1
    if reusable.tokens < rules.min_tokens or reusable.tokens - call.read < least:
        return []
    found = [
        *_in_text(call, match, rules, reusable),
        *_in_route(call, match, rules, reusable),
        *_in_markers(call, match, rules, reusable),
    ]
    # A fault that the provider read past is none, and nor is one with no old text behind it.
    found = [each for each in found if reusable.tokens - each.start >= least]
    start = min([each.start for each in found], default=reusable.tokens)
    is_short = call.read < start * _ESTIMATE_ERROR or (reusable.is_exact and not found)
    expiry = _expiry(call, match, rules)
    if expiry and (found or is_short):
        found.append(expiry)
    elif is_short and not found and (rules.max_markers or not match.comparison.differences):
        found.append(_last_resort(call, match, reusable))
    return _share_out(found, call.read, reusable.tokens)


def _reusable(call: Sent, match: Match, rules: CacheRules) -> _Reusable:
    fingerprint, earlier = call.fingerprint, match.earlier
    shared, differences, kept, _ = match.comparison
    if shared == len(earlier.fingerprint.kinds):
        tokens = min(earlier.tokens, call.tokens)
        return _Reusable(kept, tokens / (sum(kept) or 1), tokens, True)
    sizes = fingerprint.tokens()
    marked = fingerprint.markers[-1].block + 1 if rules.max_markers and fingerprint.markers else 0
    if (
        differences
        and 0 < marked <= differences[0].block
        and not has_answer(fingerprint, len(kept))
    ):
        # Changing text behind the last marker is where it belongs, if no history follows it.
        kept = kept[: differences[0].block]
    if call.cached and len(kept) <= marked:
        scale = call.cached / (sum(sizes[:marked]) or 1)
    else:
        scale = call.tokens / (sum(sizes) or 1)
    return _Reusable(kept, scale, min(round(sum(kept) * scale), earlier.tokens, call.tokens), False)


def _in_text(call: Sent, match: Match, rules: CacheRules, reusable: _Reusable) -> list[_Obstacle]:
    fingerprint, static = call.fingerprint, call.fingerprint.static_blocks()
    # After a deploy each open conversation misses once, on a start that others have sent already.
    is_new_or_back = not static <= match.known < static + 1
    return [
        _Obstacle(
            _start_of(difference, call, rules, reusable),
            difference.cause,
            difference.where,
            is_new_or_back or difference.block >= static,
        )
        for difference in match.comparison.differences
        if difference.cause is not Cause.HISTORY_EDITED or has_answer(fingerprint)
    ]


def _start_of(difference: Difference, call: Sent, rules: CacheRules, reusable: _Reusable) -> float:
    block, fingerprint = difference.block, call.fingerprint
    if rules.max_markers:
        # A marker's entry is all or nothing, so the loss goes back to the marker before.
        marked = [marker.block + 1 for marker in fingerprint.markers if marker.block < block]
        return reusable.before(max(marked, default=0))
    start = reusable.before(block)
    if difference.line:
        lines = len(fingerprint.system[block - len(fingerprint.tools)].hashes)
        ahead = fingerprint.tokens()[block] * difference.line / lines
        start += min(ahead, reusable.kept[block]) * reusable.scale
    return start


def _in_route(call: Sent, match: Match, rules: CacheRules, reusable: _Reusable) -> list[_Obstacle]:
    verdict, before = call.verdict, match.earlier.verdict
    # Where no conversation goes on, this may only be the first use of another cache.
    telling = has_answer(call.fingerprint)
    if verdict.model != before.model:
        return [_Obstacle(0, Cause.MODEL_CHANGED, "model", telling)]
    if verdict.scope != before.scope:
        return [_Obstacle(0, Cause.ROUTE_CHANGED, "scope", telling)]
    changed = changed_parameter(match.earlier.fingerprint, call.fingerprint)
    if changed is None:
        return []
    keeps_static = set(changed.where.split(", ")) <= set(rules.message_params) and call.read
    start = reusable.before(changed.block) if keeps_static else 0
    return [_Obstacle(start, changed.cause, changed.where, telling)]


def _in_markers(
    call: Sent, match: Match, rules: CacheRules, reusable: _Reusable
) -> list[_Obstacle]:
    fingerprint, earlier = call.fingerprint, match.earlier.fingerprint
    if not rules.max_markers:
        return []
    last = len(reusable.kept) - 1
    if not call.cached:
        if fingerprint.markers and match.earlier.cached:
            return []
        cause = Cause.MARKER_MISPLACED if fingerprint.markers else Cause.NO_MARKER
        is_lost = (
            fingerprint.markers
            and reusable.before(fingerprint.markers[-1].block + 1) > 2 * rules.min_tokens
        )
        place = _place_to_mark(
            fingerprint, last if fingerprint.markers else _static_end(fingerprint, last)
        )
        return [_Obstacle(0, Cause.NO_MARKER if is_lost else cause, place)]
    recurring = match.comparison.recurring
    stored = max([m.block for m in earlier.markers if m.block < recurring], default=-1)
    if stored < 0 and not earlier.markers:
        return [_Obstacle(0, Cause.NO_MARKER, _place_to_mark(fingerprint, last), telling=False)]
    found = []
    if stored < recurring - 1:
        # The blocks are counted in the earlier prompt, whose history may since have been cut.
        unmarked = sum(earlier.tokens()[stored + 1 : recurring]) * reusable.scale
        start = max(
            reusable.tokens - unmarked, reusable.before(min(stored + 1, earlier.static_blocks()))
        )
        found.append(_Obstacle(start, Cause.MARKER_MISPLACED, _place_to_mark(fingerprint, last)))
    if 0 <= stored < match.comparison.shared and rules.lookback:
        following = [marker.block for marker in fingerprint.markers if marker.block >= stored]
        if following and following[0] - stored >= rules.lookback:
            found.append(_Obstacle(call.read, Cause.LOOKBACK, place_of(fingerprint, stored)))
    return found


def _static_end(fingerprint: Fingerprint, last: int) -> int:
    static = fingerprint.static_blocks()
    return min(static - 1, last) if static and has_answer(fingerprint) else last


def _place_to_mark(fingerprint: Fingerprint, block: int) -> str:
    """In a conversation the place moves on with each turn, so it is counted from the end."""
    if not has_answer(fingerprint) or block < fingerprint.static_blocks():
        return place_of(fingerprint, block)
    return "messages[-1]"


def _expiry(call: Sent, match: Match, rules: CacheRules) -> _Obstacle | None:
    earlier = match.earlier
    if rules.max_markers and not earlier.cached:
        return None
    markers = earlier.fingerprint.markers
    stored = [marker for marker in markers if marker.block < match.comparison.recurring] or markers
    ttl = ttl_of(rules, bool(stored) and stored[-1].long)
    if call.verdict.time - earlier.verdict.time > ttl:
        return _Obstacle(0, Cause.EXPIRED, ttl_place(ttl))
    return None


def _last_resort(call: Sent, match: Match, reusable: _Reusable) -> _Obstacle:
    """For a prefix that is unchanged, marked and inside its TTL."""
    earlier, fingerprint = match.earlier, call.fingerprint
    place = place_of(fingerprint, _static_end(fingerprint, len(reusable.kept) - 1))
    if earlier.is_in_flight(call.verdict.time) and earlier.read <= call.read:
        return _Obstacle(0, Cause.PARALLEL_WRITE, place)
    return _Obstacle(0, Cause.UNEXPLAINED, "unchanged prefix")


def _share_out(obstacles: list[_Obstacle], read: int, end: int) -> list[Miss]:
    """Tokens behind several faults are lost until all are fixed, so each takes an equal part."""
    if not obstacles:
        return []
    obstacles.sort()
    starts = [read, *(max(round(each.start), read) for each in obstacles[1:])]
    misses: dict[Cause, Miss] = {}
    left, share = end - read, 0
    for count in range(len(obstacles), 0, -1):
        _, cause, place, telling = obstacles[count - 1]
        share += (end - starts[count - 1]) // count
        end = starts[count - 1]
        tokens = share if count > 1 else left
        left -= tokens
        same = misses.pop(cause, None)
        misses[cause] = Miss(cause, place, tokens + (same.tokens if same else 0), telling)
    return [miss for miss in reversed(misses.values()) if miss.tokens]
