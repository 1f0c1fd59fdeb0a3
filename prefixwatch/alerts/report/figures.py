"""Gathers a report's figures. This is its JSON form, from which the others are written."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, tzinfo

import msgspec
from sqlalchemy import func, select

from prefixwatch.alerts.report.change import Change, by_template, change_between
from prefixwatch.alerts.report.period import Length, Period, period_at
from prefixwatch.analytics.buckets.reconciliation import reconciliation
from prefixwatch.analytics.buckets.sums import usage_sums
from prefixwatch.analytics.findings import findings
from prefixwatch.analytics.layers import layer_shares
from prefixwatch.analytics.metrics import has_usage, metrics_of, ratio
from prefixwatch.analytics.prices import PICODOLLARS
from prefixwatch.analytics.selection import LABELS, Grouping, Selection
from prefixwatch.analytics.stats import stats
from prefixwatch.core.clock import to_datetime
from prefixwatch.core.usage import Json
from prefixwatch.store import Store
from prefixwatch.store.database import Database
from prefixwatch.store.tables.buckets import bucket_verdicts
from prefixwatch.store.tables.verdicts import hourly

_MOVERS = 5
_MOVED = 0.005
"""The share of all spend by which a template must change to be named."""
_FINDINGS = 3
_LISTED = 520


def report_of(
    store: Store, period: Period, now: int, labels: Mapping[str, str], split: str | None = None
) -> Json:
    """`split` is a label such as `model`, or a tag's name with or without `tag:`."""
    database, earlier = store.records, period.before()
    is_complete = now >= period.until
    chosen = Selection(period.since, min(period.until, now), labels, period.zone)
    # An unfinished period is compared with just as much of the one before.
    cut = earlier.until if is_complete else min(earlier.until, earlier.since + now - period.since)
    before = replace(chosen, since=earlier.since, until=cut)
    current, previous = (stats(database, each, now, "day") for each in (chosen, before))
    total = current["total"]
    tokens = total["uncached"] + total["cache_read"] + total["cache_write"]
    return {
        "period": described(period, now)
        | {
            "length": period.length,
            "timezone": str(period.zone),
            "since": to_datetime(chosen.since),
            "until": to_datetime(chosen.until),
        },
        "filters": dict(labels),
        "has_usage": bool(current["rows"]),
        "total": total,
        "previous": previous["total"] if previous["rows"] else None,
        "unpriced_share": ratio(total["unpriced_input"], tokens),
        "days": _days(period, current),
        "previous_days": _days(earlier, previous),
        **_changes(database, before, chosen, now),
        "findings": msgspec.to_builtins(findings(database, chosen, now)[:_FINDINGS]),
        "fixes": current["fixes"],
        "response_cache": msgspec.to_builtins(
            layer_shares(database, chosen, now, total["requests"] or 0)
        ),
        "providers": _providers(database, period, labels, now),
        "split": _split(database, before, chosen, now, split) if split else None,
    }


def described(period: Period, now: int) -> Json:
    return {"key": period.key, "label": period.label, "complete": now >= period.until}


def periods_with_usage(database: Database, length: Length, zone: tzinfo, now: int) -> list[Json]:
    """From the current period back to that of the oldest usage."""
    firsts = (database.rows(select(func.min(t.c.time)))[0][0] for t in (hourly, bucket_verdicts))
    oldest = min((time for time in firsts if time), default=None)
    period, found = period_at(length, now, zone), list[Json]()
    while oldest is not None and period.until > oldest and len(found) < _LISTED:
        found.append(described(period, now))
        period = period.before()
    return found


def _days(period: Period, by_day: Json) -> list[Json]:
    rows = {row["key"]: row for row in by_day["rows"]}
    parts = ("uncached_cost", "cache_read_cost", "cache_write_cost", "output_cost")
    names = ("hit_rate", "cost", *parts)
    return [
        {"day": day} | {name: rows.get(day, {}).get(name) for name in names}
        for day in map(str, period.days())
    ]


def _changes(database: Database, before: Selection, after: Selection, now: int) -> Json:
    grouping = Grouping(("template", "model"))
    old, new = (by_template(usage_sums(database, each, grouping, now)) for each in (before, after))
    if not any(group["priced_input"] for group in old.values()):
        return {"change": None, "movers": []}
    changes = {name: change_between(old[name], new[name]) for name in sorted({*old, *new})}
    spend = max(sum(metrics_of(g).cost or 0 for g in each.values()) for each in (old, new))
    # More traffic can hide worse caching, and the reverse.
    size = {name: max(abs(sum(c)), abs(c.caching)) / PICODOLLARS for name, c in changes.items()}
    moved = [name for name in changes if size[name] > _MOVED * spend]
    return {
        "change": _in_dollars(Change(*map(sum, zip(*changes.values(), strict=True)))),
        "movers": [
            {"template": name, "change": _in_dollars(changes[name])}
            | _side("", new[name])
            | _side("previous_", old[name])
            for name in sorted(moved, key=lambda name: -size[name])[:_MOVERS]
        ],
    }


def _in_dollars(change: Change) -> Json:
    parts = {"total": sum(change), **change._asdict()}
    return {name: round(amount / PICODOLLARS, 9) for name, amount in parts.items()}


def _side(prefix: str, sums: Counter[str]) -> Json:
    metrics = metrics_of(sums)
    figures = {"has_usage": has_usage(sums), "cost": metrics.cost, "hit_rate": metrics.hit_rate}
    return {prefix + name: value for name, value in figures.items()}


def _providers(
    database: Database, period: Period, labels: Mapping[str, str], now: int
) -> list[Json]:
    """Providers bill by UTC day, and know nothing of our labels."""
    if labels.keys() - {"provider"}:
        return []
    days = replace(period, zone=UTC)
    found = reconciliation(database, Selection(days.since, days.until, labels), now)
    return list(map(msgspec.structs.asdict, found["providers"]))


def _split(database: Database, before: Selection, after: Selection, now: int, by: str) -> Json:
    by = by if by in LABELS or by.startswith("tag:") else f"tag:{by}"
    old, new = (
        {row["key"]: row for row in stats(database, each, now, by)["rows"]}
        for each in (before, after)
    )
    idle = msgspec.structs.asdict(metrics_of(Counter()))
    rows = [
        {"key": key}
        | new.get(key, idle)
        | {"previous_cost": old.get(key, idle)["cost"] if old else None}
        for key in old | new
    ]
    return {"by": by, "rows": sorted(rows, key=lambda row: (-(row["cost"] or 0), row["key"] or ""))}
