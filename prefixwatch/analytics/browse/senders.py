"""Which sources are sending, and which of their models have no price."""

from sqlalchemy import func, select, union_all

from prefixwatch.analytics.browse.totals import totals
from prefixwatch.analytics.metrics import ratio
from prefixwatch.analytics.selection import Grouping, Selection
from prefixwatch.core.clock import HOUR, to_datetime
from prefixwatch.core.usage import Json
from prefixwatch.store.database import Database
from prefixwatch.store.functions import between
from prefixwatch.store.tables.verdicts import hourly, verdicts

_MOST = 200


def senders(database: Database, selection: Selection) -> list[Json]:
    """Latest first. One that is silent in the period is listed too, since that may be the news."""
    names = ("requests", "judged_requests")
    counts = totals(database, selection, Grouping(("source",)), names)
    rows = []
    for source, last in _last_calls(database).items():
        requests, judged = counts.get((source,), (0, 0))
        if requests or not selection.labels:
            rows.append(
                {
                    "source": source or None,
                    "last_call": to_datetime(last),
                    "requests": requests,
                    "fingerprinted": ratio(judged, requests),
                }
            )
    return sorted(rows, key=lambda row: row["last_call"], reverse=True)


def unpriced_models(database: Database, selection: Selection) -> list[Json]:
    names = ("requests", "priced_requests", "uncached", "cache_read", "cache_write", "priced_input")
    found = totals(database, selection, Grouping(("model", "provider")), names)
    rows = [
        {
            "model": model,
            "provider": provider or None,
            "requests": requests - priced,
            "input": sum(tokens) - priced_input,
        }
        for (model, provider), (requests, priced, *tokens, priced_input) in sorted(found.items())
        if priced < requests
    ]
    return sorted(rows, key=lambda row: -row["input"])


def _last_calls(database: Database) -> dict[str, int]:
    latest = func.max(hourly.c.time)
    by_source = select(hourly.c.source, latest).group_by(hourly.c.source)
    times = dict(database.rows(by_source.order_by(latest.desc()).limit(_MOST)))
    exact = [
        select(verdicts.c.source, func.max(verdicts.c.time))
        .where(between(verdicts, hour, hour + HOUR))
        .group_by(verdicts.c.source)
        for hour in set(times.values())
    ]
    for source, time in database.rows(union_all(*exact)) if exact else ():
        if source in times:
            times[source] = max(times[source], time)
    return times
