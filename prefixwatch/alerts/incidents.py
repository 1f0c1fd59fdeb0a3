"""Gathers alerts into incidents, so that one incident is one message."""

import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

from prefixwatch.alerts.silences import Silence
from prefixwatch.alerts.state import Alert, Severity, Standings

_RANKS = get_args(Severity)

# All in beats, which last 30 s unless evaluations are more frequent.
_WAIT_FOR_OTHERS = 1
_SAME_MOMENT = 10
_DIGEST_GATHERS = 2
_DIGEST_WAITS = 20
_CHEAP_DIGESTS_APART = 120


class Notice(NamedTuple):
    """What one message tells, and the channels that get it."""

    kind: Literal["firing", "digest", "resolved"]
    incident: str
    alerts: list[Alert]
    channels: list[str]
    still_firing: int = 0


@dataclass
class Dispatch:
    """Decides what to tell at one moment, and marks the alerts that it has dealt with."""

    standings: Standings
    silences: Sequence[Silence]
    route: Callable[[Alert], list[str]]
    diagnose: Callable[[Alert], None]
    now: int
    beat: int
    may_be_low: bool = False
    """A new template looks low, but has too few calls to tell."""

    def notices(self) -> list[Notice]:
        firing = [alert for standing in self.standings.values() for alert in standing.firing()]
        for alert in firing:
            if alert.diagnosis is None:
                self.diagnose(alert)
        told = [alert for alert in firing if alert.told is not None]
        untold = [
            alert
            for alert in firing
            if alert.told is None and not any(each.covers(alert) for each in self.silences)
        ]
        new = [alert for alert in untold if not alert.first_seen and not self._joins(alert, told)]
        low = [alert for alert in untold if alert.first_seen]
        notices = list(self._recoveries(told))
        if new and (self._waited(new) >= _WAIT_FOR_OTHERS or not self._is_any_suspected()):
            notices += self._tell("firing", new)
        if low and self._is_digest_due(low, told):
            notices += self._tell("digest", low)
        return notices

    def _waited(self, alerts: list[Alert]) -> int:
        return round((self.now - min(alert.fired for alert in alerts)) / self.beat)

    def _is_any_suspected(self) -> bool:
        return any(each.suspected and not each.firing() for each in self.standings.values())

    def _is_digest_due(self, low: list[Alert], told: list[Alert]) -> bool:
        is_gathering = self.may_be_low or self._is_any_suspected()
        if self._waited(low) < (_DIGEST_WAITS if is_gathering else _DIGEST_GATHERS):
            return False
        previous = max((alert.told or 0 for alert in told if alert.first_seen), default=0)
        is_cheap = all(alert.severity == "info" for alert in low)
        return not is_cheap or self.now - previous >= _CHEAP_DIGESTS_APART * self.beat

    def _joins(self, alert: Alert, told: list[Alert]) -> bool:
        """A quieter template shows the same break later. It joins without a second message."""
        for other in told:
            if other.first_seen or other.kind != alert.kind or other.subject == alert.subject:
                continue
            sent, cause = other.told or 0, _cause(alert)
            if (
                alert.sign.since <= sent
                and cause == _cause(other)
                and (cause or self.now - sent <= _SAME_MOMENT * self.beat)
                and _RANKS.index(alert.severity) <= _RANKS.index(other.severity)
                and set(self.route(alert)) <= set(other.channels)
            ):
                alert.incident, alert.told, alert.channels = other.incident, sent, self.route(alert)
                return True
        return False

    def _tell(self, kind: Literal["firing", "digest"], alerts: list[Alert]) -> Iterator[Notice]:
        incident = uuid.uuid4().hex[:12]
        for alert in alerts:
            self.diagnose(alert)
            alert.incident, alert.told, alert.channels = incident, self.now, self.route(alert)
        for channels, seen in _by_audience(alerts):
            yield Notice(kind, incident, seen, channels)

    def _recoveries(self, told: list[Alert]) -> Iterator[Notice]:
        """A recovery waits a little for the rest of its incident."""
        ended: defaultdict[str, list[Alert]] = defaultdict(list)
        for standing in self.standings.values():
            for alert in standing.alerts:
                if alert.ended is not None and alert.incident and not alert.lapsed:
                    ended[alert.incident].append(alert)
        for incident, alerts in ended.items():
            others = [alert for alert in told if alert.incident == incident]
            waited = self.now - min(alert.ended or 0 for alert in alerts)
            if not others or waited >= _SAME_MOMENT * self.beat or alerts[0].first_seen:
                for channels, seen in _by_audience(alerts):
                    left = sum(channels[0] in alert.channels for alert in others)
                    yield Notice("resolved", incident, seen, channels, left)
                for alert in alerts:
                    alert.channels = []


def take_finished(standings: Standings) -> list[Alert]:
    """Remove the alerts that have ended, and of which nothing is left to tell."""
    finished = []
    for standing in standings.values():
        done = [a for a in standing.alerts if a.ended is not None and (a.lapsed or not a.channels)]
        standing.alerts = [alert for alert in standing.alerts if alert not in done]
        finished += done
    return finished


def _cause(alert: Alert) -> str | None:
    cause = alert.diagnosis.cause if alert.diagnosis else None
    return None if cause == "unexplained" else cause


def _by_audience(alerts: list[Alert]) -> Iterator[tuple[list[str], list[Alert]]]:
    """Each channel gets one message, with the alerts that are routed to it, dearest first."""
    alerts = sorted(alerts, key=lambda alert: (-(alert.sign.dollars_per_day or 0), alert.subject))
    audiences: defaultdict[tuple[int, ...], list[str]] = defaultdict(list)
    for name in sorted({name for alert in alerts for name in alert.channels}):
        audiences[tuple(n for n, a in enumerate(alerts) if name in a.channels)].append(name)
    for numbers, channels in audiences.items():
        yield channels, [alerts[n] for n in numbers]
