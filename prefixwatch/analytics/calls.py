"""Reads stored calls back: copies merged, with the template and cost that analysis found."""

from typing import NamedTuple

import pyarrow as pa
from sqlalchemy import and_, not_, or_, select

from prefixwatch.analytics.copies import is_bare, merge_copies
from prefixwatch.analytics.rollups import TASK_MEASURES
from prefixwatch.analytics.selection import Selection
from prefixwatch.store.arrow import from_arrow
from prefixwatch.store.database import Database
from prefixwatch.store.facts import Fact
from prefixwatch.store.functions import between
from prefixwatch.store.history import SAME_ID_WITHIN, read_records
from prefixwatch.store.tables.facts import records
from prefixwatch.store.tables.verdicts import verdicts


class Call(NamedTuple):
    fact: Fact
    cost: int | None
    """In picodollars, if the model has a price."""


def read_calls(database: Database, selection: Selection) -> list[Call]:
    """The selected calls in order of time, those answered by a response cache included."""
    column = verdicts.c
    judged = select(
        column.time, column.digest, column.template, column.priced, TASK_MEASURES["cost"]
    ).where(between(verdicts, selection.since, selection.until), selection.has_labels(verdicts))
    found = {
        (time, digest): (template, cost if priced else None)
        for time, digest, template, priced, cost in database.rows(judged)
    }
    if not found:
        return []
    since, until = min(found)[0], max(found)[0] + 1
    rows = _with_copies(database, selection, since, until) if selection.labels else None
    # A span with no response id has copies that share no id with it.
    if rows is None or any(map(is_bare, rows["source"].unique().to_pylist())):
        rows = read_records(database, since, until)
    calls = []
    for fact in merge_copies(from_arrow(Fact, rows)):
        if verdict := found.get((fact.time, fact.digest)):
            fact.template, cost = verdict
            calls.append(Call(fact, cost))
    return calls


def _with_copies(database: Database, selection: Selection, since: int, until: int) -> pa.Table:
    """The selected records and their copies, which may be few among millions of others."""
    column = records.c
    digests = select(verdicts.c.digest).where(
        between(verdicts, since, until), selection.has_labels(verdicts)
    )
    chosen = and_(between(records, since, until), column.digest.in_(digests))
    # A verdict bears the digest of its call's earliest copy, so the others come later.
    later = between(records, since, until + SAME_ID_WITHIN)
    is_akin = or_(
        *(
            key.in_(select(key).where(chosen).correlate(None))
            for key in (column.id, column.response_id)
        )
    )
    copies = select(column.digest).where(later, is_akin, not_(chosen)).correlate(None)
    tables = [database.arrow(select(records).where(chosen))]
    if database.rows(copies.limit(1)):
        tables.append(database.arrow(select(records).where(later, column.digest.in_(copies))))
    return pa.concat_tables(tables)
