"""The week or the month that a report covers, in the user's time zone."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta, tzinfo
from typing import Literal, Self

from prefixwatch.analytics.selection import BadQuestion
from prefixwatch.core.clock import to_datetime, to_micros

Length = Literal["week", "month"]

_KEYS = {"week": r"(2\d{3})-W(\d\d?)", "month": r"(2\d{3})-(\d\d?)"}
_EXAMPLES = {"week": "2026-W37", "month": "2026-09"}


@dataclass(frozen=True)
class Period:
    length: Length
    first: date
    zone: tzinfo

    @property
    def end(self) -> date:
        """The first day after it."""
        if self.length == "week":
            return self.first + timedelta(7)
        return (self.first + timedelta(31)).replace(day=1)

    @property
    def since(self) -> int:
        return moment(self.first, time(), self.zone)

    @property
    def until(self) -> int:
        return moment(self.end, time(), self.zone)

    @property
    def key(self) -> str:
        return self.first.strftime("%G-W%V" if self.length == "week" else "%Y-%m")

    @property
    def label(self) -> str:
        first, last = self.first, self.end - timedelta(1)
        if self.length == "month":
            return f"{first:%B %Y}"
        month = f" {first:%b}" if first.month != last.month else ""
        year = f" {first.year}" if first.year != last.year else ""
        return f"{first.day}{month}{year} to {last.day} {last:%b %Y}"

    def days(self) -> list[date]:
        return [self.first + timedelta(n) for n in range((self.end - self.first).days)]

    def before(self) -> Self:
        return replace(self, first=_first_day(self.length, self.first - timedelta(1)))


def moment(day: date, clock: time, zone: tzinfo) -> int:
    return to_micros(datetime.combine(day, clock, zone))


def period_at(length: Length, when: int, zone: tzinfo) -> Period:
    return Period(length, _first_day(length, to_datetime(when).astimezone(zone).date()), zone)


def period_named(length: Length, key: str, now: int, zone: tzinfo) -> Period:
    """`key` is as in `Period.key`, or `last` or `this`."""
    current = period_at(length, now, zone)
    if key in ("this", "last"):
        return current if key == "this" else current.before()
    first = None
    if match := re.fullmatch(_KEYS[length], key.strip().upper()):
        with suppress(ValueError):
            build = date.fromisocalendar if length == "week" else date
            first = build(int(match[1]), int(match[2]), 1)
    if first is None:
        raise BadQuestion(f"{key!r} is not a {length}: use {_EXAMPLES[length]}, last or this")
    if first > current.first:
        raise BadQuestion(f"that {length} has not begun: it is now {current.key}")
    return Period(length, first, zone)


def _first_day(length: Length, day: date) -> date:
    return day - timedelta(day.weekday()) if length == "week" else day.replace(day=1)
