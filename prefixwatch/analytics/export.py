"""Gives the records back, one for each call, with the template and cost that analysis found."""

import msgspec
from sqlalchemy import select

from prefixwatch.analytics.copies import merge_copies
from prefixwatch.analytics.prices import PICODOLLARS
from prefixwatch.analytics.rollups import TASK_MEASURES
from prefixwatch.analytics.selection import Selection
from prefixwatch.core.usage import Json
from prefixwatch.store.arrow import from_arrow
from prefixwatch.store.database import Database
from prefixwatch.store.facts import Fact
from prefixwatch.store.functions import between
from prefixwatch.store.history import read_records
from prefixwatch.store.tables.verdicts import verdicts


def export_page(
    database: Database, selection: Selection, size: int
) -> tuple[list[Json], int | None]:
    """About `size` records from the start of a selection, and the time at which the rest begin."""
    column = verdicts.c
    since, until = selection.since, selection.until
    chosen = selection.has_labels(verdicts)
    # Pages are cut by all calls, chosen or not, since that is how many records are read.
    ahead = select(column.time).where(between(verdicts, since, until)).order_by(column.time)
    times = database.rows(ahead.limit(size))
    following = times[-1][0] + 1 if len(times) == size else None
    until = following or until
    found = {
        (time, digest): (template, cost / PICODOLLARS if priced else None)
        for time, digest, template, priced, cost in database.rows(
            select(
                column.time, column.digest, column.template, column.priced, TASK_MEASURES["cost"]
            ).where(between(verdicts, since, until), chosen)
        )
    }
    page = []
    for call in (
        merge_copies(from_arrow(Fact, read_records(database, since, until))) if found else ()
    ):
        if verdict := found.get((call.time, call.digest)):
            call.template, cost = verdict
            record = msgspec.to_builtins(call.to_record())
            for count in ("cache_read", "cache_write", "cache_write_long", "output"):
                record.setdefault(count, None)
            page.append(record | {"cost": 0.0 if call.served_by else cost})
    return page, following
