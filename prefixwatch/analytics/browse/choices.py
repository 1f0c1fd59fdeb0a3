"""What there is to select from: the labels in use, and the time that has calls."""

from collections import Counter, defaultdict

import msgspec
from sqlalchemy import func, select

from prefixwatch.core.clock import HOUR, to_datetime
from prefixwatch.core.usage import Json
from prefixwatch.store.database import Database
from prefixwatch.store.functions import exact_sum
from prefixwatch.store.tables.verdicts import hourly

_LABELS = ("template", "model", "provider", "scope", "source")
_MOST = 2000


def choices(database: Database) -> Json:
    """The commonest values of each label come first. The span is in whole hours."""
    column = hourly.c
    labels = [column[name] for name in _LABELS]
    requests = exact_sum(column.requests)
    rows = database.rows(
        select(*labels, requests, func.min(column.time), func.max(column.time)).group_by(*labels)
    )
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for *values, count, _, _ in rows:
        for name, value in zip(_LABELS, values, strict=True):
            if value:
                counts[name][value] += int(count)
    tagged = select(column.tags, requests).where(column.tags != "").group_by(column.tags)
    for tags, count in database.rows(tagged.order_by(requests.desc()).limit(_MOST)):
        for name, value in msgspec.json.decode(tags).items():
            counts["tag"][f"{name}={value}"] += int(count)
    return {
        "since": to_datetime(min(row[-2] for row in rows)) if rows else None,
        "until": to_datetime(max(row[-1] for row in rows) + HOUR) if rows else None,
        **{name: _commonest(counts[name]) for name in (*_LABELS, "tag")},
    }


def _commonest(counts: Counter[str]) -> list[str]:
    return sorted(counts, key=lambda value: (-counts[value], value))[:_MOST]
