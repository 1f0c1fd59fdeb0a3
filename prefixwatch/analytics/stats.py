"""The metrics of a selection of calls: in total, and by group."""

from collections import Counter
from typing import Any

import msgspec

from prefixwatch.analytics.buckets.sharing import coverage_within, sharing_of
from prefixwatch.analytics.buckets.sums import bucket_sums, usage_sums
from prefixwatch.analytics.fixes.results import fix_results, saved_in
from prefixwatch.analytics.metrics import has_usage, metrics_of
from prefixwatch.analytics.selection import PERIODS, Grouping, Selection, check_grouping
from prefixwatch.analytics.sums import grouping_for, task_sums
from prefixwatch.core.usage import Json
from prefixwatch.store.database import Database


def stats(
    database: Database, selection: Selection, now: int, by: str = "template", per: str | None = None
) -> Json:
    """Rows come worst first, or by time. With `per`, a group has a row for each period."""
    groups = (by, per) if per else (by,)
    for name in groups:
        check_grouping(name)
    grouping = grouping_for(database, selection, groups)
    sharing = sharing_of(database, selection)
    sums = usage_sums(database, selection, grouping, now, sharing)
    total: Counter[str] = Counter()
    for group in sums.values():
        total.update(group)
    by_group, all_tasks = task_sums(database, selection, grouping)
    total.update(all_tasks)
    for key, tasks in by_group.items():
        sums[key].update(tasks)

    rows, fixes = [], fix_results(database, selection)
    own = {(each.template,): [each] for each in fixes if groups == ("template",)}
    for key, group in sums.items():
        if has_usage(group):
            shown = map(grouping.shown, groups, key)
            named = dict(zip(("key", "time"), shown, strict=False))
            rows.append(named | _as_json(group) | saved_in(own.get(key, [])))
    in_order = by in PERIODS or per is not None
    rows.sort(key=_in_time if in_order else _worst_first)
    polled = bucket_sums(database, selection, Grouping())[()] if sharing.polled else None
    return {
        "total": _as_json(total)
        | saved_in(fixes)
        | {"coverage": coverage_within(database, selection, sharing)},
        "rows": rows,
        "fixes": msgspec.to_builtins(fixes),
        "polled": _as_json(polled) if polled else None,
    }


def _as_json(sums: Counter[str]) -> Json:
    return msgspec.structs.asdict(metrics_of(sums))


def _in_time(row: Json) -> tuple[str, str]:
    return row.get("time", ""), row["key"] or ""


def _worst_first(row: Json) -> tuple[Any, ...]:
    return row["hit_rate"] is None, row["hit_rate"] or 0, -(row["cost"] or 0), row["key"] or ""
