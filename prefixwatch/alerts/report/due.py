"""Says which reports have fallen due, and remembers those that were dealt with."""

from collections.abc import Iterator
from datetime import timedelta, tzinfo

from sqlalchemy import Engine

from prefixwatch.alerts.report.period import Length, Period, moment, period_at
from prefixwatch.alerts.report.schedule import Schedule
from prefixwatch.store.cursors import read_cursors, write_cursors

_CAUGHT_UP = 4
"""After a long outage, only this many reports are sent."""


def unsent(
    state: Engine, schedule: Schedule, length: Length, zone: tzinfo, now: int
) -> Iterator[Period]:
    """Oldest first. A period counts as dealt with once the caller asks for the next."""
    cursor = f"report/{length}"
    done = read_cursors(state, [cursor]).get(cursor)
    period = period_at(length, now, zone)
    while _due(schedule, period) > now:
        period = period.before()
    waiting: list[Period] = []
    while period.key > (done or "") and len(waiting) < (_CAUGHT_UP if done else 1):
        waiting.append(period)
        period = period.before()
    for period in reversed(waiting):
        yield period
        write_cursors(state, {cursor: period.key})


def _due(schedule: Schedule, period: Period) -> int:
    """A month's report is due on the first of the next."""
    wait = timedelta(schedule.weekday if period.length == "week" else 0)
    return moment(period.end + wait, schedule.clock, period.zone)
