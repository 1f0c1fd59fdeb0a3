"""Chooses the calls to replay, so that an answer takes as long on ten million as on thousands."""

from collections import Counter
from dataclasses import dataclass, replace

from sqlalchemy import func, select

from prefixwatch.analytics.calls import read_calls
from prefixwatch.analytics.selection import Grouping, Selection, sources
from prefixwatch.core.clock import HOUR, to_datetime
from prefixwatch.core.usage import Json
from prefixwatch.store.database import Database
from prefixwatch.store.facts import Fact
from prefixwatch.store.functions import between, exact_sum
from prefixwatch.store.tables.verdicts import hourly, verdicts

_SEARCHED_PER_CALL = 500
"""How many records of all templates may be searched, for each call that is asked for."""


@dataclass(frozen=True)
class Window:
    calls: list[Fact]
    selected: int
    """How many calls the selection holds. The window has the latest of them."""

    @property
    def span(self) -> int:
        return self.calls[-1].time - self.calls[0].time if self.calls else 0

    def described(self) -> Json:
        return {
            "requests": len(self.calls),
            "selected_requests": self.selected,
            "since": to_datetime(self.calls[0].time) if self.calls else None,
            "until": to_datetime(self.calls[-1].time) if self.calls else None,
        }


def templates_in(database: Database, selection: Selection) -> dict[str, int]:
    """The requests of each template. Those whose input is worth most come first."""
    requests: Counter[str] = Counter()
    worth: Counter[str] = Counter()
    for table, chosen in sources(selection, Grouping(("template",)), hourly):
        count = func.sum(hourly.c.requests) if table is hourly else func.count()
        query = select(table.c.template, count, exact_sum(table.c.plain_cost))
        for name, calls, cost in database.rows(query.where(chosen).group_by(table.c.template)):
            requests[name] += int(calls)
            worth[name] += int(cost)
    return {name: requests[name] for name in sorted(requests, key=lambda n: (-worth[n], n))}


def latest_calls(database: Database, selection: Selection, limit: int) -> Window:
    """Up to `limit` calls with none left out between them, since gaps decide what expires."""
    selected = sum(templates_in(database, selection).values())
    time = verdicts.c.time
    chosen = select(time).where(
        between(verdicts, selection.since, selection.until), selection.matches(verdicts)
    )
    times = database.rows(chosen.order_by(time.desc()).limit(limit)) if selected else []
    if not times:
        return Window([], 0)
    until = times[0][0] + 1
    since = _searchable_since(database, times[-1][0], until, limit * _SEARCHED_PER_CALL)
    calls = read_calls(database, replace(selection, since=since, until=until))
    return Window([call.fact for call in calls if not call.fact.served_by][-limit:], selected)


def _searchable_since(database: Database, since: int, until: int, most: int) -> int:
    """A rare template's calls lie among very many others, so its window may have to be cut."""
    hour = hourly.c.time
    by_hour = select(hour, func.sum(hourly.c.requests)).where(between(hourly, since, until - HOUR))
    for start, requests in database.rows(by_hour.group_by(hour).order_by(hour.desc())):
        most -= int(requests)
        if most < 0:
            return int(start)
    return since
