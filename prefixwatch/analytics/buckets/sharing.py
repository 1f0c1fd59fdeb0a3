"""Finds the buckets whose usage records may also tell of, since the two are never added.

This is settled for each scope and UTC day. In doubt, the two are taken to be of the same usage.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import ColumnElement, false, func, or_, select

from prefixwatch.analytics.selection import Selection
from prefixwatch.core.clock import DAY, HOUR
from prefixwatch.store.database import Database
from prefixwatch.store.functions import between, exact_sum, floor_to
from prefixwatch.store.tables.buckets import bucket_verdicts
from prefixwatch.store.tables.verdicts import hourly

_WORKSPACE_ID = "api.anthropic.com/wrkspc_"


class Place(NamedTuple):
    provider: str
    day: int
    scope: str


@dataclass
class Sharing:
    polled: Counter[Place] = field(default_factory=Counter)
    """Input tokens, by the provider's count."""
    recorded: Counter[Place] = field(default_factory=Counter)
    """Input tokens in records, for the hours that the provider has reported on."""
    twins: dict[Place, set[Place]] = field(default_factory=dict)
    """For each place that has records, the places of the buckets that may hold their calls."""

    def is_shared(self) -> ColumnElement[bool]:
        """The rows of `bucket_verdicts` for which there are records."""
        days: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
        for provider, day, scope in set().union(*self.twins.values()):
            days[provider, scope].append(day)
        column = bucket_verdicts.c
        return or_(
            false(),
            *(
                (column.provider == provider)
                & (column.scope == scope)
                & or_(*(between(bucket_verdicts, *run) for run in _runs(shared)))
                for (provider, scope), shared in days.items()
            ),
        )

    def coverage(self, among: set[Place] | None = None) -> float | None:
        """The recorded share of the provider's input, where there are both.

        `among` narrows it to the buckets that may hold the records of those places.
        """
        twins = (each for place, each in self.twins.items() if among is None or place in among)
        shared: set[Place] = set().union(*twins)
        polled = sum(self.polled[place] for place in shared)
        recorded = sum(self.recorded[place] for place, each in self.twins.items() if each & shared)
        # Reports lag by some minutes, so the records can be ahead.
        return min(recorded / polled, 1.0) if polled else None


def sharing_of(database: Database, selection: Selection) -> Sharing:
    """For the whole UTC days that a selection touches, whatever its labels."""
    since, until = whole_days(selection)
    sharing, column = Sharing(), bucket_verdicts.c
    day = floor_to(column.time, DAY).label("day")
    reported = database.rows(
        select(column.provider, day, column.scope, exact_sum(column.polled_input))
        .add_columns(func.max(column.until))
        .where(between(bucket_verdicts, since, until))
        .group_by(column.provider, day, column.scope)
    )
    if not reported:
        return sharing
    by_day: defaultdict[tuple[str, int], set[Place]] = defaultdict(set)
    latest: Counter[str] = Counter()
    for provider, start, scope, tokens, end in reported:
        sharing.polled[Place(provider, start, scope)] = int(tokens)
        by_day[provider, start].add(Place(provider, start, scope))
        latest[provider] = max(latest[provider], end + -end % HOUR)
    known = set(database.rows(select(column.provider, column.scope).distinct()))
    first, last = min(start for _, start in by_day), max(start for _, start in by_day) + DAY
    for provider, end in latest.items():
        for place, tokens in _recorded(database, provider, first, last, end):
            sharing.recorded[place] = tokens
            is_known = (provider, place.scope) in known
            sharing.twins[place] = {
                twin
                for twin in by_day[provider, place.day]
                if (twin == place if is_known else not _are_apart(place.scope, twin.scope))
            }
    return sharing


def coverage(database: Database, selection: Selection) -> float | None:
    """The share of the provider's input that left a record, in the scopes that a selection's
    records are in. `None` unless those have buckets too."""
    return coverage_within(database, selection, sharing_of(database, selection))


def coverage_within(database: Database, selection: Selection, sharing: Sharing) -> float | None:
    if not (sharing.twins and selection.labels):
        return sharing.coverage()
    labels = {name: value for name, value in selection.labels.items() if name in hourly.c}
    day = floor_to(hourly.c.time, DAY).label("day")
    places = select(hourly.c.provider, day, hourly.c.scope).distinct()
    chosen = between(hourly, *whole_days(selection)) & Selection(labels=labels).matches(hourly)
    return sharing.coverage({Place(*row) for row in database.rows(places.where(chosen))})


def whole_days(selection: Selection) -> tuple[int, int]:
    return selection.since - selection.since % DAY, selection.until + -selection.until % DAY


def _recorded(
    database: Database, provider: str, since: int, until: int, reported_until: int
) -> Iterator[tuple[Place, int]]:
    column = hourly.c
    day = floor_to(column.time, DAY).label("day")
    is_reported = (column.time < reported_until).label("is_reported")
    tokens = exact_sum(column.uncached + column.cache_read + column.cache_write)
    sums: Counter[Place] = Counter()
    for start, scope, counts, amount in database.rows(
        select(day, column.scope, is_reported, tokens)
        .where(between(hourly, since, until), column.provider == provider, column.served_by == "")
        .group_by(day, column.scope, "is_reported")
    ):
        sums[Place(provider, start, scope)] += int(amount) if counts else 0
    return iter(sums.items())


def _are_apart(recorded: str, polled: str) -> bool:
    """Reports leave out the default workspace's id, and exports give names, so only ids tell."""
    return recorded.startswith(_WORKSPACE_ID) and polled.startswith(_WORKSPACE_ID)


def _runs(days: list[int]) -> list[tuple[int, int]]:
    """The ranges that days in a row make."""
    runs: list[tuple[int, int]] = []
    for day in sorted(days):
        start = runs.pop()[0] if runs and runs[-1][1] == day else day
        runs.append((start, day + DAY))
    return runs
