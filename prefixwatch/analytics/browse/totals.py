"""Sums a few measures, for questions that would be slow if they summed them all."""

from collections.abc import Callable, Sequence

from sqlalchemy import ColumnElement, Table, select, true, union_all

from prefixwatch.analytics.buckets.sums import stand_in_sums
from prefixwatch.analytics.rollups import MEASURES, TASK_MEASURES
from prefixwatch.analytics.selection import Grouping, Selection, sources
from prefixwatch.analytics.sums import Sums, collect
from prefixwatch.store.database import Database
from prefixwatch.store.functions import exact_sum
from prefixwatch.store.tables.verdicts import hourly, verdicts

PER_CALL = {**MEASURES, **TASK_MEASURES}


def totals(
    database: Database,
    selection: Selection,
    grouping: Grouping,
    names: Sequence[str],
    where: Callable[[Table], ColumnElement[bool]] = lambda _: true(),
) -> Sums:
    """Buckets that stand in for calls are added, with all their measures and no `where`."""
    parts = []
    for table, chosen in sources(selection, grouping, hourly):
        measures = PER_CALL if table is verdicts else dict(table.c)
        columns = [measures[name].label(f"part_{name}") for name in names]
        parts.append(select(*grouping.keys(table), *columns).where(chosen, where(table)))
    every = list(union_all(*parts).subquery("parts").c)
    keys, summed = every[: len(grouping.by)], every[len(grouping.by) :]
    rows = database.rows(select(*keys, *map(exact_sum, summed)).group_by(*keys))
    sums = collect(rows, list(names))
    for key, polled in stand_in_sums(database, selection, grouping).items():
        sums[key].update(polled)
    return sums
