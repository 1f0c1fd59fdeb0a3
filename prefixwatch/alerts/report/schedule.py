"""Says which reports have fallen due, and remembers those that were dealt with."""

import re
from collections.abc import Iterator
from datetime import time, timedelta, tzinfo
from typing import NamedTuple

from sqlalchemy import Engine

from prefixwatch.alerts.report.period import Length, Period, moment, period_at
from prefixwatch.store.cursors import read_cursors, write_cursors

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_CAUGHT_UP = 4
"""After a long outage, only this many reports are sent."""


class Schedule(NamedTuple):
    weekday: int
    clock: time

    def due(self, period: Period) -> int:
        """A month's report is due on the first of the next."""
        wait = timedelta(self.weekday if period.length == "week" else 0)
        return moment(period.end + wait, self.clock, period.zone)


def parse_schedule(text: str) -> Schedule | None:
    text = text.strip().lower()
    if text == "off":
        return None
    if match := re.fullmatch(r"([a-z]{3,}) +([01]?\d|2[0-3]):([0-5]\d)", text):
        for weekday, name in enumerate(_DAYS):
            if name.startswith(match[1]):
                return Schedule(weekday, time(int(match[2]), int(match[3])))
    raise ValueError('must be a day and a time such as "Monday 09:00", or "off"')


def unsent(
    state: Engine, schedule: Schedule, length: Length, zone: tzinfo, now: int
) -> Iterator[Period]:
    """Oldest first. A period counts as dealt with once the caller asks for the next."""
    cursor = f"report/{length}"
    done = read_cursors(state, [cursor]).get(cursor)
    period = period_at(length, now, zone)
    while schedule.due(period) > now:
        period = period.before()
    waiting: list[Period] = []
    while period.key > (done or "") and len(waiting) < (_CAUGHT_UP if done else 1):
        waiting.append(period)
        period = period.before()
    for period in reversed(waiting):
        yield period
        write_cursors(state, {cursor: period.key})
