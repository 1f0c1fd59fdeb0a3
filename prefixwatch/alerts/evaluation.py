"""Judges the present, and stores each transition together with its message."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from uuid import uuid4

from sqlalchemy.exc import IntegrityError

from prefixwatch.alerts import storage
from prefixwatch.alerts.channels.channel import Channel
from prefixwatch.alerts.diagnosis import diagnose
from prefixwatch.alerts.incidents import Dispatch, take_finished
from prefixwatch.alerts.message import message_of
from prefixwatch.alerts.outbox import enqueue
from prefixwatch.alerts.policy import Limits, Policy
from prefixwatch.alerts.rules import may_be_low
from prefixwatch.alerts.series import Ladder, Series
from prefixwatch.alerts.silences import active_silences
from prefixwatch.alerts.state import Alert, Kind, Standing, Standings
from prefixwatch.alerts.subjects import sources, templates
from prefixwatch.alerts.traffic import Reading, tagged_templates, task_series
from prefixwatch.alerts.transitions import advance, forget_if_idle
from prefixwatch.core.clock import HOUR
from prefixwatch.store import Store

_TASKS_EVERY = 10
"""Beats. Tasks are the dearest thing to read, and they are judged by the hour."""


@dataclass
class Evaluator:
    store: Store
    policy: Policy
    channels: Mapping[str, Channel]
    usual: list[str]
    """The channels of the alerts that are not routed elsewhere."""
    link_base: str | None = None
    zone: tzinfo = UTC
    _tasks: dict[str, Series] = field(default_factory=dict)
    _tasks_read: int = 0

    def evaluate(self, now: int) -> None:
        loaded = storage.load(self.store.state)
        ladder = Ladder(now, self.policy.beat)
        tagged = tagged_templates(self.store.records, self.policy, ladder.horizon)
        is_gathering = self._judge(loaded.standings, ladder, tagged)

        def limits_of(alert: Alert) -> Limits:
            return self._limits(alert.kind, alert.subject, tagged)

        def route(alert: Alert) -> list[str]:
            named = limits_of(alert).channels
            return list(self.usual if named is None else named)

        notices = Dispatch(
            loaded.standings,
            active_silences(self.store.state, now),
            route,
            lambda alert: diagnose(self.store.records, alert, limits_of(alert), now),
            now,
            ladder.beat,
            is_gathering,
        ).notices()
        finished = take_finished(loaded.standings)
        # Either of these means that another replica has stored the same transitions.
        with suppress(storage.Overtaken, IntegrityError), self.store.state.begin() as connection:
            storage.save(connection, loaded, finished)
            for notice in notices:
                message = message_of(notice, self.link_base, self.zone, now)
                to = {
                    name: self.channels[name] for name in notice.channels if name in self.channels
                }
                enqueue(connection, f"alert/{uuid4().hex}", message, to, now)

    def _judge(self, standings: Standings, ladder: Ladder, tagged: list[set[str]]) -> bool:
        """Move every standing on. True if a new template may yet turn out to be low."""
        database, now = self.store.records, ladder.now
        # A sender's clock can be ahead of ours.
        reading = Reading(ladder.horizon, now + HOUR, now, ladder)
        if not 0 <= now - self._tasks_read < _TASKS_EVERY * ladder.beat:
            self._tasks, self._tasks_read = task_series(database, reading), now
        is_gathering = False
        for subject in templates(database, reading, self._tasks) + sources(database, reading):
            standing = standings.setdefault((subject.kind, subject.name), Standing())
            limits = self._limits(subject.kind, subject.name, tagged)
            look = subject.look(ladder, reading.until, limits, standing)
            advance(subject.kind, subject.name, look)
            is_gathering |= subject.kind == "template" and may_be_low(look)
        for standing in standings.values():
            forget_if_idle(standing, now)
        return is_gathering

    def _limits(self, kind: Kind, name: str, tagged: list[set[str]]) -> Limits:
        return self.policy.limits(name, tagged) if kind == "template" else self.policy.general
