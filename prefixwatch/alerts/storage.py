"""Stores the standings and the alerts that have ended."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection, Engine, select

from prefixwatch.alerts.state import Alert, Kind, Standing, Standings
from prefixwatch.store.tables.alerts import alert_states, past_alerts

_decode = msgspec.json.Decoder(Standing).decode
_BLANK = "{}"


class Overtaken(Exception):
    """Another process judged the same moment first."""


class Loaded(NamedTuple):
    standings: Standings
    stored: Mapping[tuple[Kind, str], str]


def load(state: Engine) -> Loaded:
    with state.connect() as connection:
        rows = connection.execute(select(alert_states))
        stored = {(kind, subject): text for kind, subject, text in rows}
    return Loaded({key: _decode(text) for key, text in stored.items()}, stored)


def save(connection: Connection, loaded: Loaded, finished: Iterable[Alert]) -> None:
    """Each change claims the row as it was loaded, so no transition is made twice."""
    column = alert_states.c
    for (kind, subject), standing in sorted(loaded.standings.items()):
        text, old = msgspec.json.encode(standing).decode(), loaded.stored.get((kind, subject))
        if text == (old or _BLANK):
            continue
        if old is None:
            connection.execute(alert_states.insert().values(kind=kind, subject=subject, state=text))
            continue
        same = (column.kind == kind) & (column.subject == subject) & (column.state == old)
        if not connection.execute(alert_states.update().where(same).values(state=text)).rowcount:
            raise Overtaken
    for alert in finished:
        body = msgspec.json.encode(alert).decode()
        connection.execute(
            past_alerts.insert().values(
                subject=alert.subject, fired=alert.fired, ended=alert.ended, alert=body
            )
        )


def open_alerts(state: Engine) -> list[Alert]:
    return [alert for standing in load(state).standings.values() for alert in standing.firing()]


def alerts_within(
    state: Engine, since: int, until: int, subject: str | None, limit: int
) -> list[Alert]:
    """Those that were firing at some time in a range: the ones that still are, then the newest."""
    column = past_alerts.c
    query = select(column.alert).where(column.ended >= since, column.fired < until)
    query = query if subject is None else query.where(column.subject == subject)
    found = [
        alert
        for standing in load(state).standings.values()
        for alert in standing.alerts
        if subject in (None, alert.subject)
        and alert.fired < until
        and (alert.ended or until) >= since
    ]
    with state.connect() as connection:
        texts = connection.scalars(query.order_by(column.ended.desc()).limit(limit))
        found += [msgspec.json.decode(text, type=Alert) for text in texts]
    found.sort(key=lambda a: (a.ended is not None, -(a.ended or a.fired), a.subject))
    return found[:limit]
