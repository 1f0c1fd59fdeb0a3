"""Reads the series that the rules judge, from the verdicts and their rollups."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Double,
    Select,
    Table,
    case,
    cast,
    func,
    literal_column,
    select,
    true,
)

from prefixwatch.alerts.policy import Policy
from prefixwatch.alerts.series import Ladder, Series
from prefixwatch.analytics.fixes.results import has_fix
from prefixwatch.analytics.rollups import (
    MEASURES,
    ONE,
    ZERO,
    Measures,
    paid_for_input,
    pending,
    when,
)
from prefixwatch.analytics.selection import Selection
from prefixwatch.analytics.sums import latest_outcomes
from prefixwatch.core.clock import HOUR
from prefixwatch.core.plan import HOLDOUT, TREATED
from prefixwatch.store.database import Database
from prefixwatch.store.functions import between, exact_sum, floor_to
from prefixwatch.store.tables.verdicts import hourly, task_hourly, verdicts

CALL_SUMS = (
    *("requests", "plain_cost", "input_cost", "input_discount", "wasted_write_cost"),
    *("judged_requests", "judged_read", "judged_input"),
    *("judged_read_squares", "judged_products", "judged_input_squares"),
    *("compared", "prefix_stable", "static_stable"),
)
_TASK_SUMS = ("tasks", "successes", "spent", "spent_squares", "spent_on_successes")
_TRIAL_SUMS = ("held_tasks", "held_successes", "treated_tasks", "treated_successes")

Slots = defaultdict[str, list[tuple[Any, ...]]]


class Reading(NamedTuple):
    """Which calls to read, and how finely."""

    since: int
    until: int
    now: int
    ladder: Ladder | None = None
    """With a ladder, a slot is what lies between the starts of two windows."""
    step: int = HOUR
    """Without one, slots are this long."""
    templates: Collection[str] | None = None

    def slot(self, time: ColumnElement[int]) -> ColumnElement[int]:
        if self.ladder is None:
            return floor_to(time, self.step)
        edges = [literal_column(str(edge), BigInteger) for edge in self.ladder.edges()]
        return case(*((time >= edge, edge) for edge in edges), else_=ZERO)

    def covers(self, table: Table) -> ColumnElement[bool]:
        named = true() if self.templates is None else table.c.template.in_(list(self.templates))
        return between(table, self.since, self.until) & Selection().matches(table) & named

    def parts(self) -> list[tuple[Table, "Reading"]]:
        """Rollups serve for the slots that are whole hours."""
        if self.ladder is None:
            return [(verdicts, self)]
        split = self.ladder.hour - HOUR
        return [(hourly, self._replace(until=split)), (verdicts, self._replace(since=split))]


def call_slots(database: Database, reading: Reading) -> Slots:
    """Each template's slots, with the sums that `CALL_SUMS` names."""
    queries = []
    for table, part in reading.parts():
        measures = dict(MEASURES if table is verdicts else table.c)
        measures["input_cost"] = paid_for_input(table)
        queries.append(_of_templates(table, part, {n: measures[n] for n in CALL_SUMS}))
    # A write is no waste while it can still be read.
    is_live, live = pending(reading.now)
    undone = dict.fromkeys(CALL_SUMS, ZERO) | {"wasted_write_cost": -live["wasted_write_cost"]}
    queries.append(_of_templates(verdicts, reading, undone).where(is_live))
    return by_subject(row for query in queries for row in database.rows(query))


def source_series(database: Database, reading: Reading) -> dict[str, Series]:
    """Each source's calls, in slots no longer than an hour. Calls that name none are `unnamed`."""
    rows = []
    for table, part in reading.parts():
        count = {"requests": ONE if table is verdicts else table.c.requests}
        query = _summed(table, "source", part._replace(ladder=None), count)
        rows += [(name or "unnamed", *rest) for name, *rest in database.rows(query)]
    return {name: Series(["requests"], slots) for name, slots in by_subject(rows).items()}


def task_series(database: Database, reading: Reading) -> dict[str, Series]:
    """Each template's priced tasks that have an outcome, by the hour of their last call."""
    column = task_hourly.c
    tasks = (
        select(
            column.template,
            column.task_key,
            func.max(column.time).label("hour"),
            cast(exact_sum(column.cost), Double).label("spent"),
            func.max(column.priced_requests).label("has_price"),
            *(func.max(when(has_fix(task_hourly, arm))).label(arm) for arm in (HOLDOUT, TREATED)),
        )
        .where(reading.covers(task_hourly))
        .group_by(column.template, column.task_key)
        .subquery("tasks")
    )
    ended = latest_outcomes()
    spent, success = tasks.c.spent, when(ended.c.outcome == ONE)
    sums = (exact_sum(ONE), exact_sum(success), *map(func.sum, (spent, spent * spent)))
    arms = (exact_sum(tasks.c[arm] * part) for arm in (HOLDOUT, TREATED) for part in (ONE, success))
    query = (
        select(tasks.c.template, tasks.c.hour, *sums, func.sum(spent * success), *arms)
        .join_from(tasks, ended, tasks.c.task_key == ended.c.task_key)
        .where(tasks.c.has_price > ZERO)
        .group_by(tasks.c.template, tasks.c.hour)
    )
    rows = (
        (name, known := min(hour + HOUR - 1, reading.now), known, *totals)
        for name, hour, *totals in database.rows(query)
    )
    return {
        name: Series(_TASK_SUMS + _TRIAL_SUMS, slots) for name, slots in by_subject(rows).items()
    }


def tagged_templates(database: Database, policy: Policy, since: int) -> list[set[str]]:
    """For each override, the templates with calls that have its tags."""

    def having(tags: Mapping[str, str]) -> set[str]:
        selection = Selection(labels={f"tag:{name}": value for name, value in tags.items()})
        query = select(hourly.c.template).where(hourly.c.time >= since, selection.matches(hourly))
        return {name for (name,) in database.rows(query.distinct())}

    return [having(override.tags) if override.tags else set() for override in policy.overrides]


def by_subject(rows: Iterable[tuple[Any, ...]]) -> Slots:
    slots: Slots = defaultdict(list)
    for row in rows:
        slots[row[0]].append(row[1:])
    return slots


def _of_templates(table: Table, reading: Reading, measures: Measures) -> Select[Any]:
    """Held-out calls are left unfixed on purpose, so they are nothing to be told of."""
    return _summed(table, "template", reading, measures).where(~has_fix(table, HOLDOUT))


def _summed(table: Table, subject: str, reading: Reading, measures: Measures) -> Select[Any]:
    time = table.c.time
    last = table.c.last_time if table is hourly and subject == "source" else time
    sums = (exact_sum(measure).label(f"sum_{name}") for name, measure in measures.items())
    return (
        select(table.c[subject], func.min(time).label("first"), func.max(last).label("last"))
        .add_columns(*sums)
        .where(reading.covers(table))
        .group_by(table.c[subject], reading.slot(time))
    )
