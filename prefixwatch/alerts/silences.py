"""Silences hold back messages for a time. The rules go on being judged."""

import msgspec
from sqlalchemy import Engine, select

from prefixwatch.alerts.policy import matches
from prefixwatch.alerts.state import Alert
from prefixwatch.core.clock import to_datetime
from prefixwatch.core.usage import Json
from prefixwatch.store.tables.alerts import silences


class Silence(msgspec.Struct, frozen=True):
    id: int
    template: str | None
    """A name or a pattern. It also matches the name of a silent source."""
    rule: str | None
    reason: str | None
    since: int
    until: int

    def covers(self, alert: Alert) -> bool:
        return matches(self.template, alert.subject) and self.rule in (None, alert.rule)

    def as_json(self) -> Json:
        times = {"since": to_datetime(self.since), "until": to_datetime(self.until)}
        return msgspec.structs.asdict(self) | times


def active_silences(state: Engine, now: int) -> list[Silence]:
    query = select(silences).where(silences.c.until > now).order_by(silences.c.id)
    with state.connect() as connection:
        return [Silence(*row) for row in connection.execute(query)]


def add_silence(
    state: Engine, template: str | None, rule: str | None, reason: str | None, span: range
) -> Silence:
    added = silences.insert().values(
        template=template, rule=rule, reason=reason, since=span.start, until=span.stop
    )
    with state.begin() as connection:
        number = connection.execute(added.returning(silences.c.id)).scalar_one()
    return Silence(number, template, rule, reason, span.start, span.stop)


def end_silence(state: Engine, number: int, now: int) -> bool:
    active = (silences.c.id == number) & (silences.c.until > now)
    with state.begin() as connection:
        return connection.execute(silences.update().where(active).values(until=now)).rowcount > 0
