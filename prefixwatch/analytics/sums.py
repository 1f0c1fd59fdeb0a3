"""Reads the sums of each group of calls from the rollups and the verdicts."""

from collections import Counter, defaultdict
from collections.abc import Collection
from typing import Any

from sqlalchemy import ColumnElement, Subquery, Table, func, null, select, union_all
from sqlalchemy.sql.visitors import replacement_traverse

from prefixwatch.analytics.rollups import (
    MEASURES,
    ONE,
    TASK_MEASURES,
    ZERO,
    Measures,
    pending,
    when,
)
from prefixwatch.analytics.selection import Grouping, Selection, sources
from prefixwatch.core.clock import HOUR, zone_offsets
from prefixwatch.store.database import Database
from prefixwatch.store.functions import between, exact_sum
from prefixwatch.store.tables.buckets import bucket_verdicts
from prefixwatch.store.tables.facts import outcomes
from prefixwatch.store.tables.verdicts import hourly, task_hourly, verdicts

Sums = defaultdict[tuple[Any, ...], Counter[str]]

_OUTCOMES = ("tasks_failed", "tasks_succeeded", "tasks_unknown")
_UNKNOWN = 2


def grouping_for(database: Database, selection: Selection, by: tuple[str, ...]) -> Grouping:
    if "day" not in by:
        return Grouping(by)
    spans = (select(func.min(t.c.time), func.max(t.c.time)) for t in (hourly, bucket_verdicts))
    times = [time for span in database.rows(union_all(*spans)) for time in span if time] or [0]
    return Grouping(by, zone_offsets(selection.zone, min(times), max(times) + HOUR))


def call_sums(
    database: Database,
    selection: Selection,
    grouping: Grouping,
    now: int,
    names: Collection[str] = MEASURES,
) -> Sums:
    def summed(table: Table, where: ColumnElement[bool], measures: Measures) -> Any:
        keys = grouping.keys(table)
        sums = [exact_sum(measures.get(name, ZERO)).label(f"sum_{name}") for name in names]
        return select(*keys, *sums).select_from(table).where(where).group_by(*keys)

    parts = [
        summed(table, where, MEASURES if table is verdicts else dict(table.c))
        for table, where in sources(selection, grouping, hourly)
    ]
    is_live, live = pending(now)
    selected = between(verdicts, selection.since, selection.until) & selection.matches(verdicts)
    parts.append(summed(verdicts, is_live & selected, {name: -part for name, part in live.items()}))
    sums = collect(database.rows(union_all(*parts)), list(names))
    for group in sums.values():
        # While analysis is behind, a write can be pending before its hour is rolled up.
        for name in live:
            group[name] = max(group[name], 0)
    return sums


def rolled_up(
    selection: Selection, rollup: Table, detail: Table, totals: Measures, *keys: str
) -> Subquery:
    """The selected rows of a rollup, with the like made from `detail` where it has none."""
    names = ("template", "tags", *keys)

    def on_detail(element: Any, **_: Any) -> Any:
        return detail.c[element.name] if getattr(element, "table", None) is verdicts else None

    parts = []
    for table, where in sources(selection, Grouping(), rollup):
        if table is rollup:
            parts.append(select(*(rollup.c[name] for name in (*names, *totals))).where(where))
        else:
            groups = [detail.c[name] for name in names]
            labelled = [total.label(name) for name, total in totals.items()]
            chosen = replacement_traverse(where, {}, on_detail)
            parts.append(select(*groups, *labelled).where(chosen).group_by(*groups))
    return union_all(*parts).subquery("rolled")


def task_sums(
    database: Database, selection: Selection, grouping: Grouping
) -> tuple[Sums, Counter[str]]:
    """By group and in total. A task counts in each group that it has calls in, but once in all."""
    parts = []
    for table, where in sources(selection, grouping, task_hourly):
        measures = TASK_MEASURES if table is verdicts else dict(table.c)
        parts.append(
            select(
                *grouping.keys(table),
                table.c.task_key,
                measures["cost"].label("cost"),
                measures["priced_requests"].label("priced"),
            ).where(where, table.c.task_key != ZERO)
        )
    calls = union_all(*parts).subquery("calls")
    names = [f"key{n}" for n in range(len(grouping.by))]
    per_task = [calls.c[name] for name in (*names, "task_key")]
    tasks = (
        select(
            *per_task,
            exact_sum(calls.c.cost).label("spent"),
            func.max(calls.c.priced).label("has_price"),
        )
        .group_by(*per_task)
        .subquery("tasks")
    )
    ended = latest_outcomes()
    joined = (
        select(tasks, func.coalesce(ended.c.outcome, _UNKNOWN).label("result"))
        .outerjoin_from(tasks, ended, tasks.c.task_key == ended.c.task_key)
        .cte("joined")
    )
    keys, result = [joined.c[name] for name in names], joined.c.result
    amounts = exact_sum(joined.c.spent), exact_sum(joined.c.has_price)
    grouped = select(ZERO, result, func.count(), *amounts, *keys).group_by(result, *keys)
    # Grouping is quicker than counting distinct keys. The amounts add up from the groups.
    each = select(func.max(result).label("ended")).group_by(joined.c.task_key).subquery("each_task")
    blanks = (null() for _ in (*amounts, *keys))
    counted = select(ONE, each.c.ended, func.count(), *blanks).group_by(each.c.ended)
    sums: Sums = defaultdict(Counter)
    total: Counter[str] = Counter()
    for is_total, outcome, count, spent, priced, *key in database.rows(union_all(grouped, counted)):
        group = total if is_total else sums[tuple(key)]
        group[_OUTCOMES[outcome]] = count
        if outcome != _UNKNOWN and not is_total:
            for summed in (group, total):
                summed["decided_cost"] += int(spent)
                summed["decided_priced_requests"] += int(priced)
    return sums, total


def latest_outcomes() -> Subquery:
    """Each `task_key` with its `outcome`: 1 or 0."""
    # The lowest bit carries the outcome, so one `max` finds the latest and settles ties.
    latest = func.max(outcomes.c.time * 2 + when(outcomes.c.success)) % 2
    query = select(outcomes.c.task_key, latest.label("outcome")).group_by(outcomes.c.task_key)
    return query.subquery("ended")


def collect(rows: list[tuple[Any, ...]], names: list[str]) -> Sums:
    sums: Sums = defaultdict(Counter)
    for row in rows:
        group = sums[row[: -len(names)]]
        for name, value in zip(names, row[-len(names) :], strict=True):
            if value:
                group[name] = group.get(name, 0) + int(value)
    return sums
