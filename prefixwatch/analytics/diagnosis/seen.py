"""What is remembered of a call, for later ones to be compared with."""

import msgspec

from prefixwatch.analytics.verdict import Verdict
from prefixwatch.core.clock import HOUR, SECOND
from prefixwatch.core.rules import CacheRules

AFTER_LONG_TTL = HOUR
"""How long a write with the long TTL is remembered after it has expired."""

SMALLEST_MISS = 128
"""Fewer tokens than this are rounding, or the provider's own framing."""

_SLOW_FIRST_TOKEN = 5 * SECOND


class Seen(msgspec.Struct, gc=False):
    verdict: Verdict
    tokens: int
    read: int
    cached: int
    """What it read or wrote."""
    long: int
    """What it wrote with the long TTL."""
    wait: float | None
    """Seconds until its answer began, or at least until it ended."""

    def is_in_flight(self, time: int) -> bool:
        """Whether what it wrote may not have been readable yet."""
        wait = _SLOW_FIRST_TOKEN if self.wait is None else self.wait * SECOND
        return time - self.verdict.time <= wait


def ttl_place(ttl: int) -> str:
    return f"the {ttl // HOUR}h TTL" if ttl >= HOUR else f"the {ttl // (60 * SECOND)}m TTL"


def ttl_of(rules: CacheRules, is_long: bool) -> int:
    return rules.long_ttl if is_long and rules.long_ttl else rules.ttl
