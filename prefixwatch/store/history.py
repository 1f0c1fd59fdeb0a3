"""Reads stored records back by range, with the copies that lie just outside it."""

from datetime import datetime
from typing import Any

import pyarrow as pa
from sqlalchemy import ColumnElement, and_, func, not_, or_, select, union_all

from prefixwatch.core.clock import HOUR, MINUTE, SECOND, to_datetime
from prefixwatch.core.record import BARE_SPAN
from prefixwatch.store.database import Database
from prefixwatch.store.functions import between, floor_to
from prefixwatch.store.tables.facts import records

SAME_ID_WITHIN = HOUR
SAME_RESPONSE_WITHIN = 10 * MINUTE

_IS_BARE = records.c.source.like(f"{BARE_SPAN}%")


def latest_time(database: Database) -> datetime | None:
    [(time,)] = database.rows(select(func.max(records.c.time)))
    return to_datetime(time) if time else None


def split_points(database: Database, since: int, until: int, size: int) -> list[int]:
    """Times that cut a range into pieces of about `size` records, from its start to its end."""
    step = floor_to(records.c.time, SECOND if until - since <= 24 * HOUR else MINUTE).label("step")
    inside = between(records, since, until)
    points, filled = [since], 0
    for time, count in database.rows(
        select(step, func.count()).where(inside).group_by(step).order_by(step)
    ):
        if filled >= size:
            points.append(time)
            filled = 0
        filled += count
    return [*points, until]


def read_records(database: Database, since: int, until: int) -> pa.Table:
    """The records of a range, and all outside it that could be copies of them."""
    inside = database.arrow(select(records).where(between(records, since, until)))
    if not inside.num_rows:
        return inside
    return pa.concat_tables([inside, *copies_outside(database, since, until)])


def copies_outside(database: Database, since: int, until: int) -> list[pa.Table]:
    """Follow shared ids and response ids out of a range, as far as they lead."""
    found: list[pa.Table] = []
    digests: list[int] = []
    inside = frontier = between(records, since, until)
    first, last = since, until
    while True:
        near = and_(
            between(records, first - SAME_ID_WITHIN, last + SAME_ID_WITHIN + 1),
            not_(inside),
            *([records.c.digest.not_in(digests)] if digests else []),
        )
        akin = _akin(frontier, near)
        if database.rows(select(records.c.time).where(or_(frontier, near), _IS_BARE).limit(1)):
            akin += (_simultaneous(frontier, near),)
        new = database.arrow(select(records).where(near, records.c.digest.in_(union_all(*akin))))
        if not new.num_rows:
            return found
        found.append(new)
        times, fresh = new["time"].to_pylist(), new["digest"].to_pylist()
        digests += fresh
        first, last = min(times), max(times)
        frontier = and_(between(records, first, last + 1), records.c.digest.in_(fresh))


def _akin(known: ColumnElement[bool], near: ColumnElement[bool]) -> tuple[Any, ...]:
    """Digests of nearby records that have a known id, or another source's known response id."""
    column = records.c
    source = func.coalesce(column.source, "")
    replies = (
        select(column.response_id, source.label("source"))
        .where(known, column.response_id.is_not(None))
        .distinct()
        .subquery()
    )
    return (
        select(column.digest).where(
            near, column.id.in_(select(column.id).where(known).correlate(None))
        ),
        select(column.digest)
        .join_from(records, replies, column.response_id == replies.c.response_id)
        .where(near, source != replies.c.source),
    )


def _simultaneous(known: ColumnElement[bool], near: ColumnElement[bool]) -> Any:
    """Digests of nearby records that may pair up with a known one by time and counts alone."""
    column = records.c
    source = func.coalesce(column.source, "")
    prompt = column.uncached + func.coalesce(column.cache_read, 0)
    prompt += func.coalesce(column.cache_write, 0)
    output = func.coalesce(column.output, -1)
    end = column.time + func.coalesce(column.duration, 0) * SECOND
    calls = (
        select(
            prompt.label("prompt_tokens"),
            output.label("output_tokens"),
            source.label("sender"),
            func.min(column.time).label("first_start"),
            func.max(end).label("last_end"),
        )
        .where(known)
        .group_by("prompt_tokens", "output_tokens", "sender")
        .subquery()
    )
    return (
        select(column.digest)
        .join_from(
            records, calls, and_(prompt == calls.c.prompt_tokens, output == calls.c.output_tokens)
        )
        .where(near, source != calls.c.sender)
        .where(or_(_IS_BARE, calls.c.sender.like(f"{BARE_SPAN}%")))
        .where(column.time <= calls.c.last_end, end >= calls.c.first_start)
    )
