"""Runs the rules over stored history. It changes nothing and sends nothing."""

from bisect import bisect_left
from collections.abc import Iterator

from sqlalchemy import func, select

from prefixwatch.alerts.diagnosis import diagnose
from prefixwatch.alerts.policy import Limits, Policy
from prefixwatch.alerts.rules import BURSTY_PATIENCE
from prefixwatch.alerts.series import MEMORY, Ladder
from prefixwatch.alerts.state import Alert, Standing
from prefixwatch.alerts.subjects import Subject, sources, templates
from prefixwatch.alerts.traffic import Reading, tagged_templates, task_series
from prefixwatch.alerts.transitions import FORGET, advance, forget_if_idle, is_in_motion
from prefixwatch.analytics.selection import Selection
from prefixwatch.core.clock import HOUR, MINUTE
from prefixwatch.store.database import Database
from prefixwatch.store.functions import between
from prefixwatch.store.tables.verdicts import hourly

STEP = Policy().beat
_CALLS_AT_ONCE = 100_000


def replay(database: Database, policy: Policy, selection: Selection, now: int) -> list[Alert]:
    """The alerts that would have fired in a range. The week before it is known as what is usual."""
    since, until = selection.since, min(selection.until, now + HOUR)
    start = max(since - since % HOUR - MEMORY, 0)
    only = selection.labels.get("template")
    reading = Reading(start, until, now, step=STEP, templates=None if only is None else [only])
    tagged, tasks = tagged_templates(database, policy, start), task_series(database, reading)
    alerts: list[Alert] = []
    for batch in _batches(database, reading):
        for subject in templates(database, batch, tasks):
            alerts += _alerts(subject, policy.limits(subject.name, tagged), since, until)
    heard = sources(database, reading) if only is None else []
    for subject in heard:
        # Where all history ends, nothing has gone silent.
        end = max(each.calls.lasts[-1] for each in heard)
        alerts += _alerts(subject, policy.general, since, end)
    for alert in alerts:
        diagnose(database, alert, policy.limits(alert.subject, tagged), alert.fired)
    return alerts


def _batches(database: Database, reading: Reading) -> Iterator[Reading]:
    """A few templates at a time, to bound the memory."""
    sizes = select(hourly.c.template, func.sum(hourly.c.requests)).group_by(hourly.c.template)
    counts = dict(database.rows(sizes.where(between(hourly, reading.since, reading.until))))
    if reading.templates is not None or sum(counts.values()) <= _CALLS_AT_ONCE:
        yield reading
        return
    names, calls = [], 0
    for name, count in counts.items():
        names.append(name)
        calls += count
        if calls >= _CALLS_AT_ONCE:
            yield reading._replace(templates=names)
            names, calls = [], 0
    yield reading._replace(templates=names)


def _alerts(subject: Subject, limits: Limits, since: int, until: int) -> list[Alert]:
    """Look after each slot with calls, and between them only while time alone can matter."""
    standing, times = Standing(), subject.calls.firsts
    now = since
    while True:
        upcoming = bisect_left(times, now)
        moments = [times[upcoming]] if upcoming < len(times) else []
        if is_in_motion(standing, now):
            moments.append(now)
        if upcoming and subject.kind == "source":
            last, wait = subject.calls.lasts[upcoming - 1], limits.source_silent * MINUTE
            moments += [due for due in (last + wait, last + BURSTY_PATIENCE * wait) if due >= now]
        if not moments or (moment := min(moments)) >= until:
            return standing.alerts
        if upcoming and moment - times[upcoming - 1] > FORGET:
            forget_if_idle(standing, times[upcoming - 1] + FORGET + 1)
        now = moment - moment % STEP + STEP
        advance(subject.kind, subject.name, subject.look(Ladder(now, STEP), now, limits, standing))
