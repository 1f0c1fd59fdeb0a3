"""The public metrics, worked out from a group's sums."""

from collections.abc import Mapping
from typing import Literal

import msgspec

from prefixwatch.analytics.prices import PICODOLLARS


class Metrics(msgspec.Struct, kw_only=True):
    """Defined in docs/metrics.md. Money is in dollars, and `None` is unknown."""

    basis: Literal["records", "buckets", "both"]
    requests: int | None
    uncached: int
    cache_read: int
    cache_write: int
    output: int
    hit_rate: float | None
    cost: float | None
    uncached_cost: float | None
    cache_read_cost: float | None
    cache_write_cost: float | None
    output_cost: float | None
    unpriced_requests: int
    unpriced_input: int
    saved: float | None
    effective_per_million: float | None
    wasted_writes: int | None
    wasted_write_tokens: int | None
    wasted_write_cost: float | None
    wasted_estimated: bool
    prefix_stability: float | None
    static_stability: float | None
    tasks_succeeded: int
    tasks_failed: int
    tasks_unknown: int
    cost_per_success: float | None
    reachable_hit_rate: float | None
    recoverable_cost: float | None
    break_even_hit_rate: float | None


def metrics_of(sums: Mapping[str, int]) -> Metrics:
    """`sums` gives 0 for a measure that it does not hold."""
    is_priced = sums["priced_requests"] or sums["priced_input"] or not has_usage(sums)
    has_records = sums["requests"] > sums["polled_requests"] or not sums["polled_lines"]
    tokens = sums["uncached"] + sums["cache_read"] + sums["cache_write"]

    def dollars(amount: int) -> float | None:
        return amount / PICODOLLARS if is_priced else None

    paid = input_cost(sums)
    successes = sums["tasks_succeeded"] if sums["decided_priced_requests"] else 0
    # Misses are found only in records that report their reads.
    recoverable = sums["lost_cost"] + sums["one_shot_cost"] * writes_in_vain(sums)
    is_diagnosed = has_records and (sums["reported_input"] or recoverable or not tokens)
    reachable = ratio(sums["cache_read"] + sums["lost_tokens"], sums["reported_input"])
    return Metrics(
        basis="records" if not sums["polled_lines"] else "both" if has_records else "buckets",
        requests=None if sums["uncounted_lines"] and not sums["requests"] else sums["requests"],
        uncached=sums["uncached"],
        cache_read=sums["cache_read"],
        cache_write=sums["cache_write"],
        output=sums["output"],
        hit_rate=ratio(sums["cache_read"], sums["reported_input"]),
        cost=dollars(paid + sums["output_cost"]),
        uncached_cost=dollars(sums["uncached_cost"]),
        cache_read_cost=dollars(sums["read_cost"]),
        cache_write_cost=dollars(sums["write_cost"]),
        output_cost=dollars(sums["output_cost"]),
        unpriced_requests=sums["requests"] - sums["priced_requests"],
        unpriced_input=tokens - sums["priced_input"],
        saved=dollars(sums["plain_cost"] - paid),
        effective_per_million=ratio(paid * 1_000_000, sums["priced_input"] * PICODOLLARS),
        wasted_writes=sums["wasted_writes"] if has_records else None,
        wasted_write_tokens=sums["wasted_write_tokens"] if has_records else None,
        wasted_write_cost=dollars(sums["wasted_write_cost"]) if has_records else None,
        wasted_estimated=sums["estimated_writes"] > 0,
        prefix_stability=ratio(sums["prefix_stable"], sums["compared"]),
        static_stability=ratio(sums["static_stable"], sums["compared"]),
        tasks_succeeded=sums["tasks_succeeded"],
        tasks_failed=sums["tasks_failed"],
        tasks_unknown=sums["tasks_unknown"],
        cost_per_success=ratio(sums["decided_cost"], successes * PICODOLLARS),
        reachable_hit_rate=reachable if is_diagnosed else None,
        recoverable_cost=dollars(recoverable) if is_diagnosed else None,
        break_even_hit_rate=ratio(
            sums["input_premium"], sums["input_premium"] + sums["input_discount"]
        ),
    )


def input_cost(sums: Mapping[str, int]) -> int:
    return sums["uncached_cost"] + sums["read_cost"] + sums["write_cost"]


def writes_in_vain(sums: Mapping[str, int]) -> bool:
    """Whether unread writes of new text are the rule. Some conversations do end after one turn."""
    tokens = sums["uncached"] + sums["cache_read"] + sums["cache_write"]
    return (
        sums["one_shot_writes"] >= max(3, 0.75 * sums["opening_writes"])
        and sums["one_shot_tokens"] >= 0.1 * tokens
    )


def has_usage(sums: Mapping[str, int]) -> bool:
    return bool(sums["requests"] or sums["polled_lines"])


def ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None
