"""How tasks fare by their length, and which tasks and conversations cost most."""

from collections import Counter
from typing import Any, Literal

from sqlalchemy import Subquery, case, func, select

from prefixwatch.analytics.browse.totals import PER_CALL
from prefixwatch.analytics.metrics import ratio
from prefixwatch.analytics.prices import PICODOLLARS
from prefixwatch.analytics.rollups import ZERO
from prefixwatch.analytics.selection import Selection
from prefixwatch.analytics.sums import latest_outcomes, rolled_up
from prefixwatch.core.clock import to_datetime
from prefixwatch.core.usage import Json
from prefixwatch.store.database import Database
from prefixwatch.store.functions import between, exact_sum
from prefixwatch.store.tables.verdicts import task_hourly, verdicts

_FEWEST_STEPS = (1, 2, 3, 5, 9, 17, 33, 65)
_SUMS = ("requests", "priced_requests", "cost", "cache_read", "reported_input")
_DETAILS = (*_SUMS, "lost_cost", "judged_requests")


def by_steps(database: Database, selection: Selection) -> list[Json]:
    """A step is one call. Only a task's selected calls count."""
    tasks = _per_task(selection, *_SUMS)
    steps = tasks.c.sum_requests
    band = case(*((steps >= fewest, fewest) for fewest in reversed(_FEWEST_STEPS)), else_=1)
    banded = select(band.label("band"), *list(tasks.c)[1:]).subquery()
    _, *parts = banded.c
    query = select(banded.c.band, func.count(), *map(exact_sum, parts)).group_by(banded.c.band)
    rows = []
    for fewest, count, *sums in sorted(database.rows(query)):
        requests, priced, cost, read, reported = map(int, sums)
        rows.append(
            {
                "fewest_steps": fewest,
                "most_steps": next((n - 1 for n in _FEWEST_STEPS if n > fewest), None),
                "tasks": count,
                "requests": requests,
                "hit_rate": ratio(read, reported),
                "cost_per_task": cost / count / PICODOLLARS if priced else None,
            }
        )
    return rows


def dearest(
    database: Database, selection: Selection, label: Literal["task", "conversation"], limit: int
) -> list[Json]:
    """Ranks by cost alone, which is quick, and then reads the rest of only the dearest."""
    chosen = between(verdicts, selection.since, selection.until) & selection.matches(verdicts)
    if label == "task":
        key, tasks = verdicts.c.task_key, _per_task(selection, "cost")
        ranking = select(tasks.c.task_key).order_by(tasks.c.sum_cost.desc(), tasks.c.task_key)
    else:
        key = verdicts.c.conversation
        ranking = select(key).where(chosen, key != "").group_by(key)
        ranking = ranking.order_by(exact_sum(PER_CALL["cost"]).desc(), key)
    keys = [key for (key,) in database.rows(ranking.limit(limit))]
    if not keys:
        return []
    groups = (key.label("ranked"), verdicts.c[label], verdicts.c.template)
    times = (func.min(verdicts.c.time), func.max(verdicts.c.time))
    details = select(*groups, *times, *(exact_sum(PER_CALL[name]) for name in _DETAILS))
    found: dict[Any, list[tuple[Any, ...]]] = {}
    for group, *row in database.rows(details.where(chosen, key.in_(keys)).group_by(*groups)):
        found.setdefault(group, []).append(tuple(row))
    ended = _outcomes(database, keys) if label == "task" else {}
    return [
        _described(label, found[key]) | ({"success": ended.get(key)} if label == "task" else {})
        for key in keys
        if key in found
    ]


def _per_task(selection: Selection, *names: str) -> Subquery:
    totals = {name: exact_sum(PER_CALL[name]) for name in names}
    rows = rolled_up(selection, task_hourly, verdicts, totals, "task_key")
    sums = (exact_sum(rows.c[name]).label(f"sum_{name}") for name in names)
    key = rows.c.task_key
    return select(key, *sums).where(key != ZERO).group_by(key).subquery("tasks")


def _outcomes(database: Database, keys: list[int]) -> dict[int, bool]:
    ended = latest_outcomes()
    rows = database.rows(select(ended).where(ended.c.task_key.in_(keys)))
    return {key: bool(outcome) for key, outcome in rows}


def _described(label: str, by_template: list[tuple[Any, ...]]) -> Json:
    sums: Counter[str] = Counter()
    for row in by_template:
        sums.update(dict(zip(_DETAILS, map(int, row[4:]), strict=True)))
    is_priced = sums["priced_requests"] > 0
    is_judged = sums["judged_requests"] > 0 or sums["lost_cost"] > 0
    return {
        label: by_template[0][0],
        "templates": [row[1] for row in sorted(by_template, key=lambda row: (-row[4], row[1]))],
        "first_call": to_datetime(min(row[2] for row in by_template)),
        "last_call": to_datetime(max(row[3] for row in by_template)),
        "requests": sums["requests"],
        "hit_rate": ratio(sums["cache_read"], sums["reported_input"]),
        "cost": sums["cost"] / PICODOLLARS if is_priced else None,
        "lost_cost": sums["lost_cost"] / PICODOLLARS if is_priced and is_judged else None,
    }
