"""When each value of the tag `release` was first seen."""

from dataclasses import replace

from sqlalchemy import func, select, union_all

from prefixwatch.analytics.selection import Grouping, Selection
from prefixwatch.core.clock import HOUR, to_datetime
from prefixwatch.core.usage import Json
from prefixwatch.store.database import Database
from prefixwatch.store.functions import between
from prefixwatch.store.tables.verdicts import hourly, verdicts

_MOST = 20


def releases(database: Database, selection: Selection) -> list[Json]:
    """The latest in the period. What was running in the first hour of all is no release."""
    rolled_up = {n: v for n, v in selection.labels.items() if n in hourly.c or n.startswith("tag:")}
    chosen = replace(selection, labels=rolled_up)
    # Tags are parsed once for each distinct set, not once for each row.
    by_tags = (
        select(hourly.c.tags, func.min(hourly.c.time).label("first_hour"))
        .where(chosen.has_labels(hourly))
        .group_by(hourly.c.tags)
        .subquery("by_tags")
    )
    [release] = Grouping(("tag:release",)).keys(by_tags)  # type: ignore[arg-type]
    hours = dict(database.rows(select(release, func.min(by_tags.c.first_hour)).group_by(release)))
    earliest = max(min(hours.values(), default=0), selection.since - HOUR)
    within = sorted(
        (h, name) for name, h in hours.items() if name and earliest < h < selection.until
    )
    if not within:
        return []
    [tag] = Grouping(("tag:release",)).keys(verdicts)
    firsts = [
        select(tag, func.min(verdicts.c.time))
        .where(between(verdicts, hour, hour + HOUR), chosen.has_labels(verdicts))
        .group_by(tag)
        for hour in {hour for hour, _ in within[-_MOST:]}
    ]
    found = sorted(
        (time, name)
        for name, time in database.rows(union_all(*firsts))
        if name and 0 <= time - hours[name] < HOUR and selection.since <= time < selection.until
    )
    return [{"release": name, "time": to_datetime(time)} for time, name in found[-_MOST:]]
