"""The metrics over time, in steps of any length."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, Table, case

from prefixwatch.analytics.browse.totals import totals
from prefixwatch.analytics.buckets.sums import usage_sums
from prefixwatch.analytics.metrics import has_usage, metrics_of, ratio
from prefixwatch.analytics.selection import BadQuestion, Grouping, Selection
from prefixwatch.analytics.sums import task_sums
from prefixwatch.core.clock import DAY, HOUR, to_datetime, zone_offsets
from prefixwatch.core.usage import Json
from prefixwatch.store.database import Database
from prefixwatch.store.functions import floor_to

MOST_STEPS = 1000
_LONGEST = 100 * 366 * DAY
_FROM_MONDAY = 3 * DAY
"""The epoch was a Thursday."""


@dataclass(frozen=True)
class _Steps(Grouping):
    """Labels, and then steps of local time."""

    step: int = HOUR

    def keys(self, table: Table) -> list[ColumnElement[Any]]:
        time = table.c.time
        (_, first), *changes = self.offsets
        later = [(time >= start, offset) for start, offset in reversed(changes)]
        local = floor_to(time + (case(*later, else_=first) if later else first), self.step)
        labels = Grouping(self.by[:-1]).keys(table)
        return [*labels, local.label(f"key{len(labels)}")]

    def start_of(self, local: int) -> int:
        starts = (
            max(local - offset, since)
            for (since, offset), (until, _) in zip(self.offsets, self.offsets[1:], strict=False)
            if local - offset < until
        )
        return next(starts, max(local - self.offsets[-1][1], self.offsets[-1][0]))


def series(
    database: Database, selection: Selection, now: int, step: int, with_tasks: bool
) -> list[Json]:
    """A point for each step that has calls. A task counts in each step that it has calls in."""
    steps = _steps(selection, now, step)
    sums = usage_sums(database, selection, steps, now)
    if with_tasks:
        by_step, _ = task_sums(database, selection, steps)
        for key, tasks in by_step.items():
            sums[key].update(tasks)
    return [
        _span(steps, local) | _metrics(group, with_tasks)
        for (local,), group in sorted(sums.items())
        if has_usage(group)
    ]


def sparklines(
    database: Database, selection: Selection, now: int, step: int, templates: Collection[str]
) -> dict[str, list[Json]]:
    """The hit rate of each of some templates over time."""
    steps = _steps(selection, now, step, "template")
    names = ("cache_read", "reported_input")
    found = totals(database, selection, steps, names, lambda t: t.c.template.in_(templates))
    lines: dict[str, list[Json]] = {name: [] for name in templates}
    for (name, local), sums in sorted(found.items()):
        if name in lines:
            rate = ratio(sums["cache_read"], sums["reported_input"])
            lines[name].append(_span(steps, local) | {"hit_rate": rate})
    return lines


def _steps(selection: Selection, now: int, step: int, *labels: str) -> _Steps:
    since, until = selection.since, min(selection.until, max(now, selection.since) + DAY)
    if min(until, now) - since > min(MOST_STEPS * step, _LONGEST):
        raise BadQuestion(f"that is over {MOST_STEPS:,} steps: give a later `since`")
    if step % HOUR:
        return _Steps((*labels, "minute"), step=step)
    # Steps begin on whole hours of UTC, even in India, so that the rollups can answer.
    offsets = zone_offsets(selection.zone, max(since - step, 0), until + step)
    shifted = [(start, offset - offset % HOUR + _FROM_MONDAY) for start, offset in offsets]
    return _Steps((*labels, "hour"), tuple(shifted), step=step)


def _span(steps: _Steps, local: int) -> Json:
    start, end = steps.start_of(local), steps.start_of(local + steps.step)
    return {"time": to_datetime(start), "until": to_datetime(end)}


def _metrics(sums: Counter[str], with_tasks: bool) -> Json:
    metrics = msgspec.structs.asdict(metrics_of(sums))
    unasked = () if with_tasks else (name for name in metrics if name.startswith("tasks_"))
    return metrics | dict.fromkeys(unasked)
