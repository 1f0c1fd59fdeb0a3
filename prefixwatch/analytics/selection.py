"""Which calls a question is about, and how they are grouped."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from typing import Any

from sqlalchemy import ColumnElement, Table, and_, case, literal, true

from prefixwatch.core.clock import DAY, HOUR, MINUTE, SECOND, to_datetime
from prefixwatch.store.functions import between, floor_to, tag_value
from prefixwatch.store.tables.verdicts import verdicts

END_OF_TIME = 253_370_764_800 * SECOND  # The year 9999.

LABELS = ("template", "model", "provider", "scope", "source", "conversation", "task", "tenant")
PERIODS = {"minute": MINUTE, "hour": HOUR, "day": DAY}


class BadQuestion(ValueError):
    """A query that cannot be answered. The message says what would work."""


def check_grouping(by: str) -> None:
    if by not in (*LABELS, *PERIODS) and not (by.startswith("tag:") and by[4:]):
        choices = ", ".join((*LABELS, *PERIODS))
        raise BadQuestion(f"cannot group by {by!r}: use {choices} or tag:NAME")


@dataclass(frozen=True)
class Selection:
    since: int = 0
    until: int = END_OF_TIME
    labels: Mapping[str, str] = field(default_factory=dict)
    """Required values, by label or `tag:NAME`."""
    zone: tzinfo = UTC
    """Where days begin and end."""
    from_response_cache: bool = False
    """Select the calls that the response cache answered, instead of those the provider did."""

    def matches(self, table: Table) -> ColumnElement[bool]:
        """The condition on everything but time."""
        served = table.c.served_by
        return and_(
            served != "" if self.from_response_cache else served == "", self.has_labels(table)
        )

    def has_labels(self, table: Table) -> ColumnElement[bool]:
        return and_(true(), *(_label(table, name) == value for name, value in self.labels.items()))


@dataclass(frozen=True)
class Grouping:
    by: tuple[str, ...] = ()
    offsets: tuple[tuple[int, int], ...] = ((0, 0),)
    """The zone's distance from UTC, with the time from which each holds."""

    def keys(self, table: Table) -> list[ColumnElement[Any]]:
        return [self._key(table, by).label(f"key{n}") for n, by in enumerate(self.by)]

    def _key(self, table: Table, by: str) -> ColumnElement[Any]:
        if by not in PERIODS:
            return _label(table, by)
        time: ColumnElement[int] = table.c.time
        if by == "day":
            (_, first), *changes = self.offsets
            later = [(time >= start, offset) for start, offset in reversed(changes)]
            time = time + (case(*later, else_=first) if later else first)
        return floor_to(time, PERIODS[by])

    def shown(self, by: str, key: Any) -> str | None:
        """A group's key as the API gives it."""
        if by == "day":
            return to_datetime(key).date().isoformat()
        return to_datetime(key).strftime("%Y-%m-%dT%H:%M:%SZ") if by in PERIODS else key or None


def sources(
    selection: Selection, grouping: Grouping, rollup: Table
) -> Iterator[tuple[Table, ColumnElement[bool]]]:
    """The tables to read and their rows: the rollup for whole hours, verdicts for the rest."""
    since, until = selection.since, selection.until
    first, last = since + -since % HOUR, until - until % HOUR
    names = [name for name in (*grouping.by, *selection.labels) if not name.startswith("tag:")]
    in_rollup = all(name in rollup.c or name in ("hour", "day") for name in names)
    if first >= last or not in_rollup or any(offset % HOUR for _, offset in grouping.offsets):
        yield verdicts, and_(between(verdicts, since, until), selection.matches(verdicts))
        return
    yield rollup, and_(between(rollup, first, last), selection.matches(rollup))
    for start, end in ((since, first), (last, until)):
        if start < end:
            yield verdicts, and_(between(verdicts, start, end), selection.matches(verdicts))


def _label(table: Table, name: str) -> ColumnElement[str]:
    return tag_value(table.c.tags, literal(name[4:])) if name.startswith("tag:") else table.c[name]
