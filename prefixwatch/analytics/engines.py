"""The prefix-cache hit rate of each replica of a self-hosted engine."""

from collections import Counter, defaultdict
from typing import Any

from sqlalchemy import func, select

from prefixwatch.analytics.metrics import ratio
from prefixwatch.analytics.selection import Selection
from prefixwatch.core.clock import DAY, HOUR, MINUTE, to_datetime
from prefixwatch.core.usage import Json
from prefixwatch.store.database import Database
from prefixwatch.store.engines import latest_samples
from prefixwatch.store.functions import between, exact_sum, floor_to
from prefixwatch.store.tables.engines import engine_samples

_STEPS = (MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 6 * HOUR, DAY)
_MOST_POINTS = 200
_MEASURES = ("input", "cache_read", "restarts")


def engines(database: Database, selection: Selection) -> Json:
    """Replicas come worst first. Of a selection's labels, only the model applies."""
    column = engine_samples.c
    chosen = between(engine_samples, selection.since, selection.until)
    if "model" in selection.labels:
        chosen &= column.model == selection.labels["model"]
    [(first, last)] = database.rows(
        select(func.min(column.time), func.max(column.time)).where(chosen)
    )
    span = (last or 0) - (first or 0)
    step = next((step for step in _STEPS if span <= step * _MOST_POINTS), DAY)
    keys = column.replica, column.model, floor_to(column.time, step).label("step")
    sums = (exact_sum(column[name]) for name in _MEASURES)
    totals: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    series = []
    for replica, model, time, *counts in database.rows(
        select(*keys, *sums).where(chosen).group_by(*keys).order_by(*keys)
    ):
        point = Counter(dict(zip(_MEASURES, map(int, counts), strict=True)))
        totals[replica, model].update(point)
        series.append(
            {"replica": replica, "model": model, "time": to_datetime(time)} | _rate(point)
        )
    replicas: list[Json] = [
        {"replica": sample.replica, "engine": sample.engine, "model": sample.model}
        | _rate(totals[key])
        | {
            "restarts": totals[key]["restarts"],
            "hit_rate_since_start": ratio(sample.cache_read_total, sample.input_total),
            "last_seen": to_datetime(sample.time),
        }
        for key, sample in latest_samples(database, chosen).items()
    ]
    replicas.sort(key=lambda row: (row["hit_rate"] is None, row["hit_rate"], row["replica"]))
    return {"total": _rate(sum(totals.values(), Counter())), "replicas": replicas, "series": series}


def _rate(sums: Counter[str]) -> dict[str, Any]:
    tokens, read = sums["input"], sums["cache_read"]
    return {"input": tokens, "cache_read": read, "hit_rate": ratio(min(read, tokens), tokens)}
