"""Reads the sums of buckets, and lets them stand in where there are no records."""

from sqlalchemy import ColumnElement, select, true

from prefixwatch.analytics.buckets.sharing import Sharing, sharing_of
from prefixwatch.analytics.selection import Grouping, Selection
from prefixwatch.analytics.sums import Sums, call_sums, collect
from prefixwatch.store.database import Database
from prefixwatch.store.functions import between, exact_sum
from prefixwatch.store.tables.buckets import BUCKET_COUNTS, bucket_verdicts
from prefixwatch.store.tables.verdicts import COSTS

_MEASURES = [*BUCKET_COUNTS, *COSTS]


def bucket_sums(
    database: Database,
    selection: Selection,
    grouping: Grouping,
    where: ColumnElement[bool] | None = None,
) -> Sums:
    """A bucket belongs, whole, to the time at which it starts."""
    keys = grouping.keys(bucket_verdicts)
    sums = [exact_sum(bucket_verdicts.c[name]).label(f"sum_{name}") for name in _MEASURES]
    query = select(*keys, *sums).where(
        between(bucket_verdicts, selection.since, selection.until),
        selection.matches(bucket_verdicts),
        true() if where is None else where,
    )
    return collect(database.rows(query.group_by(*keys)), _MEASURES)


def stand_in_sums(
    database: Database, selection: Selection, grouping: Grouping, sharing: Sharing | None = None
) -> Sums:
    """The buckets of the scopes and days that have no records."""
    sharing = sharing or sharing_of(database, selection)
    if not sharing.polled:
        return collect([], _MEASURES)
    return bucket_sums(database, selection, grouping, ~sharing.is_shared())


def usage_sums(
    database: Database,
    selection: Selection,
    grouping: Grouping,
    now: int,
    sharing: Sharing | None = None,
) -> Sums:
    """The sums of the calls, and of the buckets that stand in for calls."""
    sums = call_sums(database, selection, grouping, now)
    for key, group in stand_in_sums(database, selection, grouping, sharing).items():
        sums[key].update(group)
    return sums
