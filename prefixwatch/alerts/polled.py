"""Reads a provider's buckets as if they were calls, so that the same rules can judge them."""

from sqlalchemy import func, select

from prefixwatch.alerts.traffic import CALL_SUMS, Reading, Slots, by_subject
from prefixwatch.analytics.buckets.sharing import Sharing
from prefixwatch.analytics.rollups import paid_for_input
from prefixwatch.store.database import Database
from prefixwatch.store.functions import exact_sum
from prefixwatch.store.tables.buckets import bucket_verdicts

_ASSUMED_PROMPT = 20_000
"""Tokens in a call, where the provider gives no count of calls."""
_SHORTEST_CACHED = 1024
_USUAL_DISCOUNT = 0.9


def bucket_slots(database: Database, reading: Reading, sharing: Sharing) -> Slots:
    column = bucket_verdicts.c
    paid = paid_for_input(bucket_verdicts)
    measures = column.requests, column.reported_input, column.cache_read, column.plain_cost, paid
    query = (
        select(column.template, column.time, func.max(column.until), *map(exact_sum, measures))
        .where(reading.covers(bucket_verdicts), ~sharing.is_shared())
        .group_by(column.template, column.time)
    )
    return by_subject(
        (template, start, min(end, reading.now), *_as_calls(*map(int, sums)))
        for template, start, end, *sums in database.rows(query)
    )


def _as_calls(requests: int, tokens: int, read: int, plain: int, paid: int) -> list[int]:
    """Calls of equal size that each hit or miss in full, which is the widest spread."""
    calls = requests or -(-tokens // _ASSUMED_PROMPT)
    sums = {"requests": calls, "plain_cost": plain, "input_cost": paid}
    sums["input_discount"] = int(plain * _USUAL_DISCOUNT)
    if calls and (size := tokens // calls) >= _SHORTEST_CACHED:
        sums |= {"judged_requests": calls, "judged_read": read, "judged_input": tokens}
        sums["judged_input_squares"] = tokens * size
        sums["judged_read_squares"] = sums["judged_products"] = read * size
    return [sums.get(name, 0) for name in CALL_SUMS]
