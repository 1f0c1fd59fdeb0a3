"""The sums behind every metric, each defined once over verdicts, and their hourly rollups."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import ColumnElement, Table, case, func, literal_column, select

from prefixwatch.core.clock import HOUR
from prefixwatch.store.database import Writer
from prefixwatch.store.functions import between, exact_sum, floor_to
from prefixwatch.store.tables.verdicts import COSTS, DIMENSIONS, hourly, task_hourly, verdicts

Measures = Mapping[str, ColumnElement[Any]]

ZERO: ColumnElement[int] = literal_column("0")
ONE: ColumnElement[int] = literal_column("1")


def when(condition: ColumnElement[bool], value: ColumnElement[int] = ONE) -> ColumnElement[int]:
    return case((condition, value), else_=ZERO)


_v = verdicts.c
_read = func.coalesce(_v.cache_read, ZERO)
_input = _v.uncached + _read + _v.cache_write
_unread = _v.unread_short + _v.unread_long
_wholly_unread = when((_v.cache_write > ZERO) & (_unread == _v.cache_write))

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
}

TASK_MEASURES: Measures = {
    "requests": ONE,
    "priced_requests": when(_v.priced),
    "cost": _v.uncached_cost + _v.read_cost + _v.write_cost + _v.output_cost,
}


def pending(now: int) -> tuple[ColumnElement[bool], Measures]:
    """The verdicts with writes that may yet be read, and their part in the measures of waste."""
    short_is_live = _v.time + _v.short_ttl >= now
    return _v.expires >= now, {
        "wasted_writes": _wholly_unread,
        "wasted_write_tokens": _v.unread_long + when(short_is_live, _v.unread_short),
        "wasted_write_cost": _v.unread_long_cost + when(short_is_live, _v.unread_short_cost),
    }


def roll_up(writer: Writer, since: int, until: int) -> None:
    """Recompute the rollups of every hour that a range touches."""
    since, until = since - since % HOUR, until + -until % HOUR

    def recompute(table: Table, measures: Measures, *keys: str) -> None:
        groups = [floor_to(_v.time, HOUR), *(_v[name] for name in (*DIMENSIONS, *keys))]
        sums = [exact_sum(measure).label(name) for name, measure in measures.items()]
        query = (
            select(groups[0].label("time"), *groups[1:], *sums)
            .where(between(verdicts, since, until), *(_v[key] != ZERO for key in keys))
            .group_by(*groups)
            .order_by(groups[0])
        )
        writer.replace(table, between(table, since, until), query)

    recompute(hourly, MEASURES)
    recompute(task_hourly, TASK_MEASURES, "task_key")
