"""What the caching client's fixes saved: against held-out conversations, or else against before."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from math import hypot, sqrt
from typing import Any, Literal, NamedTuple

import msgspec
from sqlalchemy import (
    ColumnElement,
    Double,
    FromClause,
    Table,
    case,
    cast,
    func,
    or_,
    select,
    union_all,
)

from prefixwatch.analytics.metrics import input_cost, metrics_of, ratio
from prefixwatch.analytics.prices import PICODOLLARS
from prefixwatch.analytics.rollups import MEASURES, ONE, ZERO, paid_for_input, when
from prefixwatch.analytics.selection import Grouping, Selection, sources
from prefixwatch.analytics.sums import Sums, collect, latest_outcomes
from prefixwatch.core.clock import DAY, HOUR
from prefixwatch.core.plan import HOLDOUT, TREATED
from prefixwatch.core.usage import Json
from prefixwatch.store.database import Database
from prefixwatch.store.functions import between, exact_sum
from prefixwatch.store.tables.verdicts import hourly, task_hourly, verdicts

_ENOUGH_CONVERSATIONS = 8
_ENOUGH_CALLS = 10
_FEW_COLD_STARTS = 0.05
_SUMS = (
    *("requests", "cache_read", "reported_input", "priced_input"),
    *("plain_cost", "uncached_cost", "read_cost", "write_cost"),
)


class Arm(msgspec.Struct, kw_only=True):
    requests: int
    hit_rate: float | None
    effective_per_million: float | None
    tasks: int
    """Those with an outcome. They are counted only where there is a holdout."""
    success_rate: float | None


class FixResult(msgspec.Struct, kw_only=True):
    """Defined in docs/optimize.md."""

    template: str
    fixes: list[str]
    baseline: Literal["holdout", "before"]
    without: Arm
    fixed: Arm
    fix_saved: float | None
    fix_saved_basis: Literal["measured", "modelled"] | None
    fix_saved_interval: tuple[float, float] | None


class _Spread(NamedTuple):
    margin: float | None = None
    """The 95% margin of an arm's cost over its uncached cost, if it has enough conversations."""
    is_cold: bool = False
    """Prefixes that recur in it expire between uses. In the whole traffic they might not."""


def has_fix(table: FromClause, name: str) -> ColumnElement[bool]:
    return table.c.fixes.like(f'%"{name}"%')


def fix_results(database: Database, selection: Selection) -> list[FixResult]:
    """For each template that the client has worked on. The largest saving comes first."""
    applied: defaultdict[str, set[str]] = defaultdict(set)
    for table, where in sources(selection, Grouping(), hourly):
        query = select(table.c.template, table.c.fixes).where(where, table.c.fixes != "")
        for template, fixes in database.rows(query.distinct()):
            applied[template].update(msgspec.json.decode(fixes))
    if not applied:
        return []
    sums, spreads = _sums(database, selection), dict[tuple[str, str], _Spread]()
    if any(HOLDOUT in fixes for fixes in applied.values()):
        spreads = _spreads(database, selection)
        for key, tasks in _tasks(database, selection).items():
            sums[key].update(tasks)
    results = [
        _result(template, sorted(fixes - {HOLDOUT, TREATED}), sums, spreads)
        for template, fixes in applied.items()
        if fixes - {HOLDOUT, TREATED}
    ]
    return sorted(results, key=lambda result: (-(result.fix_saved or 0), result.template))


def saved_in(results: Sequence[FixResult]) -> Json:
    """The `fix_saved` metrics of some templates together."""
    known = [result for result in results if result.fix_saved is not None]
    saved = sum(result.fix_saved or 0 for result in known)
    intervals = [result.fix_saved_interval for result in known if result.fix_saved_interval]
    is_measured = bool(known) and len(intervals) == len(known)
    margin = hypot(*((high - low) / 2 for low, high in intervals))
    return {
        "fix_saved": saved if known else None,
        "fix_saved_basis": "measured" if is_measured else "modelled" if known else None,
        "fix_saved_interval": (saved - margin, saved + margin) if is_measured else None,
    }


def _result(
    template: str, fixes: list[str], sums: Sums, spreads: Mapping[tuple[str, str], _Spread]
) -> FixResult:
    held, treated = sums[template, HOLDOUT], sums[template, TREATED]
    arms = [spreads.get((template, arm), _Spread()) for arm in (HOLDOUT, TREATED)]
    margins = [arm.margin for arm in arms if arm.margin is not None]
    is_measured = len(margins) == 2 and not arms[0].is_cold
    without, fixed = held, treated
    if not is_measured:
        fixed = treated + sums[template, "after"]
        before = sums[template, "day before"]
        if before["requests"] < _ENOUGH_CALLS:
            before = before + sums[template, "week before"]
        is_known = before["requests"] >= _ENOUGH_CALLS
        without = before if is_known or arms[0].is_cold or not held["requests"] else held
    saved = interval = None
    if without["requests"] >= _ENOUGH_CALLS and without["plain_cost"] and fixed["plain_cost"]:
        share = input_cost(without) / without["plain_cost"]
        saved = (share * fixed["plain_cost"] - input_cost(fixed)) / PICODOLLARS
        if is_measured:
            margin = hypot(*margins) * fixed["plain_cost"] / PICODOLLARS
            interval = saved - margin, saved + margin
    return FixResult(
        template=template,
        fixes=fixes,
        baseline="holdout" if without is held else "before",
        without=_arm(without),
        fixed=_arm(fixed),
        fix_saved=saved,
        fix_saved_basis=None if saved is None else "measured" if interval else "modelled",
        fix_saved_interval=interval,
    )


def _arm(sums: Counter[str]) -> Arm:
    metrics = metrics_of(sums)
    return Arm(
        requests=sums["requests"],
        hit_rate=metrics.hit_rate,
        effective_per_million=metrics.effective_per_million,
        tasks=sums["tasks"],
        success_rate=ratio(sums["successes"], sums["tasks"]),
    )


def _trial_arm(table: Table, otherwise: str | ColumnElement[str] = "") -> ColumnElement[str]:
    arms = ((has_fix(table, name), name) for name in (HOLDOUT, TREATED))
    return case(*arms, else_=otherwise)


def _sums(database: Database, selection: Selection) -> Sums:
    """By template and arm. The client's calls that needed no fix count with those that did."""
    rolled = Selection(labels={k: v for k, v in selection.labels.items() if k in hourly.c})
    hour = hourly.c.time
    spans = (
        select(hourly.c.template, func.min(hour).label("began"), func.max(hour).label("ended"))
        .where(hourly.c.fixes != "", rolled.matches(hourly))
        .group_by(hourly.c.template)
        .subquery("spans")
    )

    def summed(table: Table, arm: Any, *where: ColumnElement[bool]) -> Any:
        measures = MEASURES if table is verdicts else table.c
        return (
            select(table.c.template, arm.label("arm"))
            .add_columns(*(exact_sum(measures[n]).label(f"sum_{n}") for n in _SUMS))
            .join_from(table, spans, table.c.template == spans.c.template)
            .where(*where)
            .group_by(table.c.template, "arm")
        )

    def arm_of(table: Table) -> Any:
        is_between = (table.c.time >= spans.c.began + HOUR) & (table.c.time < spans.c.ended + HOUR)
        return _trial_arm(table, case((or_(table.c.fixes != "", is_between), "after"), else_=""))

    queries = [
        summed(table, arm_of(table), where)
        for table, where in sources(selection, Grouping(), hourly)
    ]
    is_before = (hour >= spans.c.began - 7 * DAY) & (hour <= spans.c.began) & (hourly.c.fixes == "")
    before = case((hour >= spans.c.began - DAY, "day before"), else_="week before")
    queries.append(summed(hourly, before, is_before, rolled.matches(hourly)))
    return collect(database.rows(union_all(*queries)), list(_SUMS))


def _spreads(database: Database, selection: Selection) -> dict[tuple[str, str], _Spread]:
    """The calls of a conversation rise and fall together, so a conversation is one observation."""
    column, arm = verdicts.c, _trial_arm(verdicts).label("arm")
    was_cached = (column.cache_write > ZERO) | (column.write_premium == ZERO)
    went_cold = column.static_stable & (column.cache_read == ZERO) & was_cached
    units = (
        select(column.template, arm)
        .add_columns(cast(exact_sum(paid_for_input(verdicts)), Double).label("paid"))
        .add_columns(cast(exact_sum(column.plain_cost), Double).label("plain"))
        .add_columns(func.max(when(went_cold)).label("cold"))
        .where(between(verdicts, selection.since, selection.until), selection.matches(verdicts))
        .where(column.priced, has_fix(verdicts, HOLDOUT) | has_fix(verdicts, TREATED))
        .group_by(column.template, "arm", column.conversation, column.task)
        .subquery("units")
    )
    cost, plain = units.c.paid, units.c.plain
    totals = map(func.sum, (cost, plain, cost * cost, cost * plain, plain * plain))
    query = select(units.c.template, units.c.arm, func.count(), exact_sum(units.c.cold), *totals)
    spreads = {}
    for template, name, count, cold, part, whole, parts, products, wholes in database.rows(
        query.group_by(units.c.template, units.c.arm)
    ):
        margin = None
        if count >= _ENOUGH_CONVERSATIONS and whole:
            share = part / whole
            squares = max(parts - 2 * share * products + share * share * wholes, 0)
            student = 1.96 + 2.8 / (count - 1)  # Close to Student's t, from 8 observations up.
            margin = round(student * sqrt(squares * count / (count - 1)) / whole, 9)
        spreads[template, name] = _Spread(margin, cold > _FEW_COLD_STARTS * count)
    return spreads


def _tasks(database: Database, selection: Selection) -> Sums:
    parts = (
        select(table.c.template, _trial_arm(table).label("arm"), table.c.task_key).where(
            where, table.c.task_key != ZERO, table.c.fixes != ""
        )
        for table, where in sources(selection, Grouping(), task_hourly)
    )
    tasks, ended = (
        select(union_all(*parts).subquery("calls")).distinct().subquery(),
        latest_outcomes(),
    )
    query = (
        select(
            tasks.c.template, tasks.c.arm, exact_sum(ONE), exact_sum(when(ended.c.outcome == ONE))
        )
        .join_from(tasks, ended, tasks.c.task_key == ended.c.task_key)
        .group_by(tasks.c.template, tasks.c.arm)
    )
    return collect(database.rows(query), ["tasks", "successes"])
