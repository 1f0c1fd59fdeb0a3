"""The sums behind every metric, each defined once over verdicts, and their hourly rollups."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import ColumnElement, Table, case, func, literal_column, select

from prefixwatch.core.clock import HOUR
from prefixwatch.store.database import Writer
from prefixwatch.store.functions import between, exact_sum, floor_to
from prefixwatch.store.tables.verdicts import (
    COSTS,
    DIMENSIONS,
    hourly,
    miss_hourly,
    misses,
    task_hourly,
    verdicts,
)

Measures = Mapping[str, ColumnElement[Any]]

ZERO: ColumnElement[int] = literal_column("0")
ONE: ColumnElement[int] = literal_column("1")


def when(condition: ColumnElement[bool], value: ColumnElement[int] = ONE) -> ColumnElement[int]:
    return case((condition, value), else_=ZERO)


def paid_for_input(table: Table) -> ColumnElement[int]:
    return table.c.uncached_cost + table.c.read_cost + table.c.write_cost


_v = verdicts.c
_read = func.coalesce(_v.cache_read, ZERO)
_input = _v.uncached + _read + _v.cache_write
_unread = _v.unread_short + _v.unread_long
_wholly_unread = when((_v.cache_write > ZERO) & (_unread == _v.cache_write))
IS_ONE_SHOT = _v.opens & ~_v.followed & (_unread == _v.cache_write)
_ONE_SHOTS: Measures = {
    "one_shot_writes": when(IS_ONE_SHOT),
    "one_shot_tokens": when(IS_ONE_SHOT, _v.cache_write),
    "one_shot_cost": when(IS_ONE_SHOT, _v.cache_write * _v.write_premium),
}

MEASURES: Measures = {
    "requests": ONE,
    "uncached": _v.uncached,
    "cache_read": _read,
    "cache_write": _v.cache_write,
    "output": _v.output,
    "reported_input": when(_v.cache_read.is_not(None), _input),
    "priced_requests": when(_v.priced),
    "priced_input": when(_v.priced, _input),
    "compared": when(_v.prefix_stable.is_not(None)),
    "prefix_stable": when(_v.prefix_stable),
    "static_stable": when(_v.static_stable),
    # These count every unread write. `pending` says how much of that is still inside its TTL.
    "wasted_writes": _wholly_unread,
    "wasted_write_tokens": _unread,
    "wasted_write_cost": _v.unread_short_cost + _v.unread_long_cost,
    "estimated_writes": when(_v.estimated),
    **{name: _v[name] for name in COSTS},
    "judged_requests": when(_v.judged),
    "judged_input": when(_v.judged, _input),
    "judged_read": when(_v.judged, _read),
    # Alerts need the spread between calls, to tell a break from noise.
    "judged_input_squares": when(_v.judged, _input * _input),
    "judged_read_squares": when(_v.judged, _read * _read),
    "judged_products": when(_v.judged, _input * _read),
    "lost_tokens": _v.lost_tokens,
    "lost_cost": _v.lost_cost,
    "opening_writes": when(_v.opens),
    **_ONE_SHOTS,
    "input_premium": _input * _v.write_premium,
    "input_discount": _input * _v.read_discount,
}

NEVER = 2**62
TIMES: Measures = {
    "last_time": func.max(_v.time),
    "first_one_shot": func.min(case((IS_ONE_SHOT, _v.time), else_=literal_column(str(NEVER)))),
}

MISS_TOTALS: Measures = {
    "first_time": func.min(misses.c.time),
    "last_time": func.max(misses.c.time),
    "requests": exact_sum(ONE),
    "priced_requests": exact_sum(when(misses.c.priced)),
    "telling": exact_sum(when(misses.c.telling)),
    "lost_tokens": exact_sum(misses.c.lost_tokens),
    "lost_cost": exact_sum(misses.c.lost_cost),
}

TASK_MEASURES: Measures = {
    "requests": ONE,
    "priced_requests": when(_v.priced),
    "cache_read": _read,
    "reported_input": MEASURES["reported_input"],
    "cost": paid_for_input(verdicts) + _v.output_cost,
}


def pending(now: int) -> tuple[ColumnElement[bool], Measures]:
    """The verdicts with writes that may yet be read, and their part in the measures of waste."""
    short_is_live = _v.time + _v.short_ttl >= now
    return _v.expires >= now, {
        "wasted_writes": _wholly_unread,
        "wasted_write_tokens": _v.unread_long + when(short_is_live, _v.unread_short),
        "wasted_write_cost": _v.unread_long_cost + when(short_is_live, _v.unread_short_cost),
        **_ONE_SHOTS,
    }


def roll_up(writer: Writer, since: int, until: int) -> None:
    """Recompute the rollups of every hour that a range touches."""
    since, until = since - since % HOUR, until + -until % HOUR

    def recompute(
        table: Table, source: Table, totals: Measures, *keys: str, where: Any = True
    ) -> None:
        groups = [floor_to(source.c.time, HOUR), *(source.c[name] for name in (*DIMENSIONS, *keys))]
        labelled = [total.label(name) for name, total in totals.items()]
        query = (
            select(groups[0].label("time"), *groups[1:], *labelled)
            .where(between(source, since, until), where)
            .group_by(*groups)
            .order_by(groups[0])
        )
        writer.replace(table, between(table, since, until), query)

    recompute(hourly, verdicts, {**_summed(MEASURES), **TIMES})
    recompute(task_hourly, verdicts, _summed(TASK_MEASURES), "task_key", where=_v.task_key != ZERO)
    recompute(miss_hourly, misses, MISS_TOTALS, "cause", "place")


def _summed(measures: Measures) -> Measures:
    return {name: exact_sum(measure) for name, measure in measures.items()}
