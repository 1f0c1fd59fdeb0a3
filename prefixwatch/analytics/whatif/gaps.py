"""How long a prefix lies idle before it is used again, which is what a TTL has to outlast."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

from prefixwatch.analytics.metrics import ratio
from prefixwatch.analytics.prices import Prices
from prefixwatch.analytics.whatif.comparison import basis_of, main_rules
from prefixwatch.analytics.whatif.scenarios import duration
from prefixwatch.analytics.whatif.steps import Step, steps_of
from prefixwatch.analytics.whatif.window import Window
from prefixwatch.core.clock import SECOND, parse_duration
from prefixwatch.core.usage import Json

# Every TTL is an edge, so no bucket holds both hits and misses.
_LABELS = ("1s", "10s", "30s", "1m", "2m", "5m", "10m", "30m", "1h", "3h", "12h", "1d")
_EDGES = list(map(parse_duration, _LABELS))


def gaps(window: Window, prices: Prices) -> Json:
    steps = steps_of(window.calls, prices)
    found = list(_gaps(steps))
    buckets: list[Json] = [
        {
            "label": f"\N{LESS-THAN OR EQUAL TO}{duration(end)}" if end else f">{duration(start)}",
            "above_seconds": start // SECOND,
            "up_to_seconds": end and end // SECOND,
            "requests": 0,
            "tokens": 0,
        }
        for start, end in zip([0, *_EDGES], [*_EDGES, None], strict=True)
    ]
    for gap, tokens in found:
        bucket = buckets[bisect_left(_EDGES, gap)]
        bucket["requests"] += 1
        bucket["tokens"] += tokens
    rules = main_rules(steps) if steps else None
    return {
        "modelled": True,
        "window": window.described(),
        "basis": basis_of(steps),
        "buckets": buckets,
        "first_uses": len(steps) - len(found),
        "ttls": [
            {
                "label": duration(ttl),
                "seconds": ttl // SECOND,
                "covered": ratio(sum(gap <= ttl for gap, _ in found), len(found)),
            }
            for ttl in ((rules.ttl, rules.long_ttl) if rules else ())
            if ttl
        ],
    }


def _gaps(steps: Sequence[Step]) -> Iterator[tuple[int, int]]:
    """For each call's longest prefix that was sent before: how long ago, and its tokens."""
    last_sent: dict[int, int] = {}
    for step in steps:
        prefixes, time = step.prefixes, step.call.time
        shortest = 1 if prefixes.rules.reads_short_prefixes else prefixes.rules.min_tokens
        for key, tokens in zip(reversed(prefixes.keys), reversed(prefixes.ends), strict=True):
            if key in last_sent and tokens >= shortest:
                yield time - last_sent[key], tokens
                break
        last_sent.update(dict.fromkeys(prefixes.keys, time))
