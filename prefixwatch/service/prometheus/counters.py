"""Turns stored sums into a bounded set of counters that never fall.

Prometheus takes any fall for a restart from 0, and would then count the whole total again. Stored
sums do fall: records are deleted, templates are merged, and a late read redeems a wasted write.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping

import msgspec

Pair = tuple[str, ...]
"""A template and a model."""

OTHER: Pair = ("(other)", "(other)")


class Series(msgspec.Struct, array_like=True):
    pair: Pair
    shown: dict[str, int]
    offset: dict[str, int] = {}
    """What was counted, and has since left the stored sums."""


def advance(
    earlier: list[Series], sums: Mapping[Pair, Counter[str]], active: Collection[Pair], limit: int
) -> list[Series]:
    """A pair keeps its series until it is idle and an active one needs the place."""
    known = {series.pair: series for series in earlier}
    ranked = sorted(sums, key=lambda p: (p not in active, p not in known, -sums[p]["requests"], p))
    named = set(ranked[:limit]) - {OTHER}
    totals: defaultdict[Pair, Counter[str]] = defaultdict(Counter)
    for pair, group in sums.items():
        totals[pair if pair in named else OTHER].update(group)
    has_joined_other = any(pair in sums for pair in known.keys() - named - {OTHER})
    return [
        _advanced(known.get(pair), pair, total, has_joined_other and pair == OTHER)
        for pair, total in sorted(totals.items())
    ]


def _advanced(earlier: Series | None, pair: Pair, total: Counter[str], regrouped: bool) -> Series:
    if earlier is None:
        return Series(pair, dict(total))
    shown, offset = Counter(earlier.shown), Counter(earlier.offset)
    names = sorted(shown.keys() | total.keys())
    if regrouped or total["requests"] + offset["requests"] < shown["requests"]:
        return Series(pair, earlier.shown, {name: shown[name] - total[name] for name in names})
    highest = {name: max(shown[name], total[name] + offset[name]) for name in names}
    return Series(pair, highest, earlier.offset)
