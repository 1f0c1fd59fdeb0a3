"""What there is to select from: the labels in use, and the time that has calls."""

from collections import Counter, defaultdict

import msgspec
from sqlalchemy import func, select

from prefixwatch.core.clock import HOUR, to_datetime
from prefixwatch.core.usage import Json
from prefixwatch.store.database import Database
from prefixwatch.store.functions import exact_sum
from prefixwatch.store.tables.buckets import bucket_verdicts
from prefixwatch.store.tables.verdicts import hourly

_LABELS = ("template", "model", "provider", "scope", "source")
_MOST = 2000


def choices(database: Database) -> Json:
    """The commonest values of each label come first. The span is in whole hours."""
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    spans = []
    for table, end in ((hourly, hourly.c.time + HOUR), (bucket_verdicts, bucket_verdicts.c.until)):
        labels, tags = [table.c[name] for name in _LABELS], table.c.tags
        requests = exact_sum(table.c.requests)
        query = select(*labels, requests, func.min(table.c.time), func.max(end)).group_by(*labels)
        for *values, count, since, until in database.rows(query):
            spans += [since, until]
            for name, value in zip(_LABELS, values, strict=True):
                if value:
                    counts[name][value] += int(count)
        tagged = select(tags, requests).where(tags != "").group_by(tags)
        for text, count in database.rows(tagged.order_by(requests.desc()).limit(_MOST)):
            for name, value in msgspec.json.decode(text).items():
                counts["tag"][f"{name}={value}"] += int(count)
    return {
        "since": to_datetime(min(spans)) if spans else None,
        "until": to_datetime(max(spans)) if spans else None,
        **{name: _commonest(counts[name]) for name in (*_LABELS, "tag")},
    }


def _commonest(counts: Counter[str]) -> list[str]:
    return sorted(counts, key=lambda value: (-counts[value], value))[:_MOST]
