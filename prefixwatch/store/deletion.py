"""The two ways in which data is deleted: by age, and by tenant. Both cover every table."""

import secrets
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import pyarrow as pa
from sqlalchemy import Column, ColumnElement, Table, func, select

from prefixwatch.core.clock import DAY, HOUR
from prefixwatch.core.discovery import modules_of
from prefixwatch.store.arrow import to_arrow
from prefixwatch.store.database import Database
from prefixwatch.store.functions import floor_to
from prefixwatch.store.history import SAME_ID_WITHIN, SAME_RESPONSE_WITHIN
from prefixwatch.store.tables import RECORDS
from prefixwatch.store.tables.facts import arrivals, outcomes, records
from prefixwatch.store.tables.verdicts import (
    DIMENSIONS,
    hourly,
    miss_hourly,
    misses,
    task_hourly,
    verdicts,
)

_KEYS_PER_DELETE = 5000


def delete_before(database: Database, time: int) -> int:
    """Delete the whole UTC days before a time, so no rollup is split. Gives the records' number."""
    cutoff = time - time % DAY
    deleted = _count(database, records, records.c.time < cutoff)
    # An arrival that starts before the cutoff may still stand for records after it.
    aged = [t for t in _tables() if t is not arrivals and _count(database, t, t.c.time < cutoff)]
    with database.writing() as writer:
        for table in aged:
            writer.delete(table, table.c.time < cutoff)
    return deleted


def count_tenant(database: Database, tenant: str) -> int:
    return _count(database, records, records.c.tenant == tenant)


def delete_tenant(database: Database, tenant: str) -> None:
    """Delete a tenant's rows, and leave their hours for analysis to sum up again."""
    changed, copies = _hours_of(database, tenant), _unlabelled_copies(database, tenant)
    tasks, sums = _own(database, records.c.task, tenant), list(_own_sums(database, tenant))
    # The records go last: if this is cut short, running it again finds the rest through them.
    labelled = sorted((t for t in _tables() if "tenant" in t.c), key=lambda t: t is records)
    with database.writing() as writer:
        if not writer.is_atomic:
            writer.append(arrivals, _as_arrivals(changed))
        for rollup, where in sums:
            writer.delete(rollup, where)
        for keys in _in_parts(tasks):
            writer.delete(outcomes, outcomes.c.task.in_(keys))
        for keys, table in product(_in_parts(copies), (misses, verdicts, records)):
            writer.delete(table, table.c.digest.in_(keys))
        for table in labelled:
            writer.delete(table, table.c.tenant == tenant)
        writer.append(arrivals, _as_arrivals(changed))


def _own_sums(database: Database, tenant: str) -> Iterator[tuple[Table, ColumnElement[bool]]]:
    """Summing up again only hides them, so ClickHouse would keep the tenant's labels on disk."""
    for label in (*(verdicts.c[name] for name in DIMENSIONS), misses.c.place):
        rollups = [table for table in (hourly, task_hourly, miss_hourly) if label.name in table.c]
        for values, rollup in product(_in_parts(_own(database, label, tenant)), rollups):
            yield rollup, rollup.c[label.name].in_(values)


def _tables() -> list[Table]:
    modules_of("prefixwatch.store.tables")
    return list(RECORDS.tables.values())


def _count(database: Database, table: Table, where: ColumnElement[bool]) -> int:
    [(count,)] = database.rows(select(func.count()).select_from(table).where(where))
    return int(count or 0)


def _hours_of(database: Database, tenant: str) -> list[tuple[Any, ...]]:
    hour = floor_to(records.c.time, HOUR).label("hour")
    return database.rows(
        select(hour, func.count()).where(records.c.tenant == tenant).group_by(hour)
    )


def _as_arrivals(hours: list[tuple[Any, ...]]) -> pa.Table:
    rows = [(hour, secrets.randbits(63), hour + HOUR - 1, count) for hour, count in hours]
    return to_arrow(arrivals, rows)


def _unlabelled_copies(database: Database, tenant: str) -> list[int]:
    """The same calls as reported by a source that does not know the tenant, such as a gateway."""
    other = records.c
    own = (
        select(other.time, other.id, other.response_id, other.source)
        .where(other.tenant == tenant)
        .subquery()
    )
    apart = func.abs(other.time - own.c.time)
    is_other_source = func.coalesce(other.source, "") != func.coalesce(own.c.source, "")
    links = (
        (other.id == own.c.id, apart <= SAME_ID_WITHIN),
        (other.response_id == own.c.response_id, (apart <= SAME_RESPONSE_WITHIN) & is_other_source),
    )
    return [
        digest
        for shared, near in links
        for (digest,) in database.rows(
            select(other.digest)
            .join_from(records, own, shared)
            .where(other.tenant.is_(None), near)
            .distinct()
        )
    ]


def _own(database: Database, label: Column[Any], tenant: str) -> list[str]:
    """The values of a label that no other tenant's calls have."""
    values, whose = select(label).where(label.is_not(None)).distinct(), label.table.c.tenant
    shared = values.where(whose != tenant).correlate(None)
    return [
        value for (value,) in database.rows(values.where(whose == tenant, label.not_in(shared)))
    ]


def _in_parts(keys: Sequence[Any]) -> Iterator[Sequence[Any]]:
    for start in range(0, len(keys), _KEYS_PER_DELETE):
        yield keys[start : start + _KEYS_PER_DELETE]
