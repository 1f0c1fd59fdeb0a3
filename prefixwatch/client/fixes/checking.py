"""Holds the provider's counts against what the fixes expected, and pauses those that fail."""

from collections.abc import Collection

from prefixwatch.client.fixes.placement import Placement
from prefixwatch.client.fixes.templates import Template
from prefixwatch.client.guard import warn_once
from prefixwatch.core.clock import HOUR
from prefixwatch.core.plan import Fix
from prefixwatch.core.usage import Usage

_MISSES_WITH_MARKERS, _MISSES_WITHOUT = 4, 12


def check(fixes: Collection[str], template: Template, placement: Placement, usage: Usage) -> None:
    read, prefixes = usage.cache_read, placement.prefixes
    total = usage.uncached + (read or 0) + (usage.cache_write or 0)
    factor = total / (prefixes.tokens or 1)
    template.scale = min(max(template.scale * factor, 0.5), 4)
    if read is None:
        return
    known = prefixes.ends[placement.known] if placement.known >= 0 else 0
    reached = read / (factor or 1)
    for place, bet in placement.bets.items():
        # If another process wrote what this call read, others will read what this one writes.
        if place == placement.end:
            start = max(known, placement.static)
            is_shared = reached - start > 0.25 * (prefixes.tokens - start) + 64
        else:
            is_early = place[0] not in ("fresh", "tail")
            is_shared = is_early and reached > max(1.1 * known + 128, 0.25 * bet.gain)
        if is_shared:
            bet.account.credit(min(bet.gain, reached - known), is_in_time=True)
    costly = {Fix.MARKERS, Fix.TTL, Fix.RELOCATE, Fix.STAGGER}.intersection(fixes)
    if placement.expected and costly:
        is_missed = read < 0.25 * factor * placement.expected
        template.misses = template.misses + 1 if is_missed else 0
        if template.misses >= (_MISSES_WITH_MARKERS if usage.cache_write else _MISSES_WITHOUT):
            template.misses, template.withdrawn_until = 0, placement.flight.time + HOUR
            warn_once("the provider does not read what the fixes cache; they pause for an hour")
