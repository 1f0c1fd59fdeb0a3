"""Single calls, each with its verdict."""

from sqlalchemy import select

from prefixwatch.analytics.metrics import ratio
from prefixwatch.analytics.prices import PICODOLLARS
from prefixwatch.analytics.rollups import MEASURES, TASK_MEASURES
from prefixwatch.analytics.selection import Selection
from prefixwatch.core.clock import to_datetime
from prefixwatch.core.usage import Json
from prefixwatch.store.database import Database
from prefixwatch.store.functions import between
from prefixwatch.store.tables.verdicts import verdicts

_AS_STORED = (
    *("template", "model", "uncached", "cache_read", "cache_write", "output"),
    *("judged", "lost_tokens"),
)


def judged_calls(database: Database, selection: Selection, now: int, limit: int) -> list[Json]:
    """The earliest calls of a selection, in order of time."""
    column = verdicts.c
    query = (
        select(
            *(column.time, column.priced, TASK_MEASURES["cost"], column.lost_cost),
            *(column.cause, column.place, MEASURES["wasted_write_tokens"], column.expires),
            *(column[name] for name in _AS_STORED),
        )
        .where(between(verdicts, selection.since, selection.until), selection.matches(verdicts))
        .order_by(column.time, column.digest)
    )
    calls = []
    for row in database.rows(query.limit(limit)):
        time, priced, cost, lost, cause, place, unread, expires, *stored = row
        call = dict(zip(_AS_STORED, stored, strict=True))
        read = call["cache_read"]
        total = call["uncached"] + (read or 0) + call["cache_write"]
        call |= {
            "hit_rate": None if read is None else ratio(read, total),
            "cost": cost / PICODOLLARS if priced else None,
            "cause": cause or None,
            "where": place or None,
            "lost_cost": lost / PICODOLLARS if priced else None,
            "wasted_write_tokens": unread if expires < now or not unread else None,
        }
        calls.append({"time": to_datetime(time)} | call)
    return calls
