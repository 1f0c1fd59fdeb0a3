"""Gives the records back, one for each call, with the template and cost that analysis found."""

from dataclasses import replace

import msgspec
from sqlalchemy import select

from prefixwatch.analytics.calls import read_calls
from prefixwatch.analytics.prices import PICODOLLARS
from prefixwatch.analytics.selection import Selection
from prefixwatch.core.usage import Json
from prefixwatch.store.database import Database
from prefixwatch.store.functions import between
from prefixwatch.store.tables.verdicts import verdicts


def export_page(
    database: Database, selection: Selection, size: int
) -> tuple[list[Json], int | None]:
    """About `size` records from the start of a selection, and the time at which the rest begin."""
    # Pages are cut by all calls, chosen or not, since that is how many records are searched.
    ahead = select(verdicts.c.time).where(between(verdicts, selection.since, selection.until))
    times = database.rows(ahead.order_by(verdicts.c.time).limit(size))
    following = times[-1][0] + 1 if len(times) == size else None
    page = []
    for call, cost in read_calls(database, replace(selection, until=following or selection.until)):
        record = msgspec.to_builtins(call.to_record())
        for count in ("cache_read", "cache_write", "cache_write_long", "output"):
            record.setdefault(count, None)
        dollars = None if cost is None else cost / PICODOLLARS
        page.append(record | {"cost": 0.0 if call.served_by else dollars})
    return page, following
