"""Which sources are sending, and which of their models have no price."""

from sqlalchemy import func, select, union_all

from prefixwatch.analytics.browse.totals import totals
from prefixwatch.analytics.metrics import metrics_of
from prefixwatch.analytics.selection import Grouping, Selection
from prefixwatch.core.clock import to_datetime
from prefixwatch.core.usage import Json
from prefixwatch.store.database import Database
from prefixwatch.store.tables.buckets import bucket_verdicts
from prefixwatch.store.tables.verdicts import hourly

_TOKENS = ("uncached", "cache_read", "cache_write")


def senders(database: Database, selection: Selection) -> list[Json]:
    """Latest first. One that is silent in the period is listed too, since that may be the news."""
    counts = totals(database, selection, Grouping(("source",)), ("requests", "compared"))
    lasts = (
        select(table.c.source, func.max(time)).group_by(table.c.source)
        for table, time in ((hourly, hourly.c.last_time), (bucket_verdicts, bucket_verdicts.c.time))
    )
    latest = dict(sorted(database.rows(union_all(*lasts)), key=lambda row: row[1]))
    return [
        {
            "source": source or None,
            "last_call": to_datetime(last),
            "requests": metrics_of(counts[source,]).requests,
            "fingerprinted": counts[source,]["compared"] > 0,
        }
        for source, last in sorted(latest.items(), key=lambda pair: -pair[1])
        if (source,) in counts or not selection.labels
    ]


def unpriced_models(database: Database, selection: Selection) -> list[Json]:
    names = ("requests", "priced_requests", "priced_input", *_TOKENS)
    found = totals(database, selection, Grouping(("model", "provider")), names)
    metrics = {key: metrics_of(sums) for key, sums in sorted(found.items())}
    return [
        {
            "model": model,
            "provider": provider or None,
            "requests": each.unpriced_requests or None,
            "input": each.unpriced_input,
        }
        for (model, provider), each in sorted(metrics.items(), key=lambda m: -m[1].unpriced_input)
        if each.unpriced_requests or each.unpriced_input
    ]
