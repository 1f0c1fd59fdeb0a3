"""Sums a template's misses by cause, and keeps those that are worth a person's time."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Subquery, func, select

from prefixwatch.analytics.fixes.results import has_fix
from prefixwatch.analytics.metrics import input_cost, writes_in_vain
from prefixwatch.analytics.prices import PICODOLLARS
from prefixwatch.analytics.remedies import remedy
from prefixwatch.analytics.rollups import MISS_TOTALS, NEVER, TIMES, Measures, when
from prefixwatch.analytics.selection import Grouping, Selection
from prefixwatch.analytics.sums import call_sums, rolled_up
from prefixwatch.core.causes import TITLES, Cause
from prefixwatch.core.clock import DAY, HOUR, to_datetime
from prefixwatch.core.plan import HOLDOUT
from prefixwatch.store.database import Database
from prefixwatch.store.functions import exact_sum, tag_value
from prefixwatch.store.tables.verdicts import hourly, miss_hourly, misses, verdicts

_SUMS = (
    *("requests", "priced_requests", "uncached", "cache_read", "cache_write"),
    *("uncached_cost", "read_cost", "write_cost"),
    *("opening_writes", "one_shot_writes", "one_shot_tokens", "one_shot_cost"),
)
_DEAR = 0.05
_NUMBER = re.compile(r"\d+")


class Finding(msgspec.Struct, kw_only=True):
    """A cause within a template. Defined in docs/findings.md."""

    template: str
    cause: Cause
    title: str
    where: str
    since: datetime
    last_seen: datetime
    ongoing: bool
    release: str | None
    requests: int
    lost_tokens: int
    lost_cost: float | None
    cost_per_week: float | None
    fix: str
    client_fix: str | None


class _Total(NamedTuple):
    """The misses at one place, or at all the places of a cause."""

    place: str
    first_time: int
    last_time: int
    requests: int
    priced_requests: int
    telling: int
    lost_tokens: int
    lost_cost: int


class _Traffic(NamedTuple):
    """A template's calls."""

    sources: frozenset[str] = frozenset()
    last_call: int = 0
    first_one_shot: int = NEVER


def findings(database: Database, selection: Selection, now: int) -> list[Finding]:
    """Dearest first."""
    sums = call_sums(database, selection, Grouping(("template",)), now, _SUMS)
    missed = rolled_up(selection, miss_hourly, misses, MISS_TOTALS, "cause", "place", "fixes")
    called = rolled_up(selection, hourly, verdicts, TIMES, "source")
    traffic = _traffic(database, called)

    kept = {
        (template, cause): total
        for template, cause, total in _by_cause(database, missed)
        if template in traffic and _matters(cause, total, sums[template,])
    }
    releases = _releases(database, missed, "first_time", [t.first_time for t in kept.values()])
    one_shots = {
        (template, Cause.ONE_SHOT): _one_shots(sums[template,], first, last)
        for template, (_, last, first) in traffic.items()
        if first <= last and writes_in_vain(sums[template,])
    }
    firsts = [total.first_time for total in one_shots.values()]
    releases |= _releases(database, called, "first_one_shot", firsts)
    found = [
        _finding(
            template, cause, total, traffic[template], releases.get((template, total.first_time))
        )
        for (template, cause), total in (kept | one_shots).items()
    ]
    return sorted(found, key=lambda f: (-(f.lost_cost or 0), -f.lost_tokens, f.template, f.cause))


def _totals(database: Database, rows: Subquery, names: Measures, *by: str) -> list[tuple[Any, ...]]:
    def total(name: str) -> Any:
        combine: Any = {"first": func.min, "last": func.max}.get(name.split("_")[0], exact_sum)
        return combine(rows.c[name])

    keys = [rows.c[name] for name in by]
    return database.rows(select(*keys, *map(total, names)).group_by(*keys))


def _traffic(database: Database, called: Subquery) -> dict[str, _Traffic]:
    found: dict[str, _Traffic] = {}
    for template, source, last, first in _totals(database, called, TIMES, "template", "source"):
        sources, latest, earliest = found.get(template, _Traffic())
        found[template] = _Traffic(sources | {source}, max(last, latest), min(first, earliest))
    return found


def _by_cause(database: Database, missed: Subquery) -> Iterator[tuple[str, Cause, _Total]]:
    # Held-out calls go on missing on purpose, so they do not keep a finding ongoing.
    last_time = when(~has_fix(missed, HOLDOUT), missed.c.last_time).label("last_time")
    rows = select(*(c for c in missed.c if c.name != "last_time"), last_time).subquery("counted")
    places = defaultdict(list)
    for template, cause, place, first, last, *counts in _totals(
        database, rows, MISS_TOTALS, "template", "cause", "place"
    ):
        places[template, cause].append(_Total(place, first, max(first, last), *map(int, counts)))
    for (template, cause), totals in places.items():
        yield template, Cause(cause), _combined(totals)


def _combined(places: list[_Total]) -> _Total:
    """A stray miss elsewhere, as at an earlier deploy, moves neither the place nor the onset."""
    _, _, lasts, *counts = zip(*places, strict=True)
    main = max(places, key=lambda each: (each.lost_tokens, each.place))
    if 2 * main.lost_tokens > sum(each.lost_tokens for each in places):
        shown = [each for each in places if each is main or each.telling >= 3]
    else:
        # The place moves, as at the end of a growing block. Everything after the earliest is lost.
        shown = [each for each in places if 10 * each.requests >= main.requests]
        main = min(shown, key=lambda each: ([*map(int, _NUMBER.findall(each.place))], each.place))
    return _Total(main.place, min(each.first_time for each in shown), max(lasts), *map(sum, counts))


def _matters(cause: Cause, total: _Total, sums: Counter[str]) -> bool:
    if cause is Cause.REPEATED_REQUEST:
        return total.requests >= max(20, 0.2 * sums["requests"])
    share = total.lost_tokens / max(sums["uncached"] + sums["cache_read"] + sums["cache_write"], 1)
    # Providers promise no hit, and all of them drop an entry now and then.
    least = 0.03 if cause is Cause.UNEXPLAINED else 0.01
    # Where nearly all is read, a few misses are few tokens and much of the bill.
    is_large = share >= least or total.lost_cost > _DEAR * input_cost(sums)
    return (total.telling >= 3 and is_large) or (total.requests >= 5 and share >= 0.25)


def _one_shots(sums: Counter[str], first: int, last: int) -> _Total:
    writes, priced = sums["one_shot_writes"], sums["priced_requests"]
    tokens, cost = sums["one_shot_tokens"], sums["one_shot_cost"]
    return _Total("the last marker", first, last, writes, priced, writes, tokens, cost)


def _releases(
    database: Database, rows: Subquery, column: str, times: list[int]
) -> dict[tuple[str, int], str]:
    """The `release` tag of each template's calls at some times."""
    if not times:
        return {}
    time = rows.c[column]
    query = select(rows.c.template, time, tag_value(rows.c.tags, "release")).where(time.in_(times))
    return {(template, at): release for template, at, release in sorted(database.rows(query))}


def _finding(
    template: str, cause: Cause, total: _Total, traffic: _Traffic, release: str | None
) -> Finding:
    cost = total.lost_cost / PICODOLLARS if total.priced_requests else None
    usual_gap = (total.last_time - total.first_time) / total.requests
    ongoing = traffic.last_call - total.last_time <= max(HOUR, 10 * usual_gap)
    # Traffic follows the clock, so less than a day of it says little about a week.
    span = traffic.last_call - total.first_time
    weekly = cost * 7 * DAY / span if cost is not None and ongoing and span >= DAY else None
    fix, client_fix = remedy(traffic.sources, cause, total.place)
    return Finding(
        template=template,
        cause=cause,
        title=TITLES[cause],
        where=total.place,
        since=to_datetime(total.first_time),
        last_seen=to_datetime(total.last_time),
        ongoing=ongoing,
        release=release or None,
        requests=total.requests,
        lost_tokens=total.lost_tokens,
        lost_cost=cost,
        cost_per_week=weekly,
        fix=fix,
        client_fix=client_fix,
    )
