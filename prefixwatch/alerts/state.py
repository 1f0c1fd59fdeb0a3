"""Where the rules stand for one template or source, and the alerts that they have raised."""

from typing import Literal

import msgspec

from prefixwatch.alerts.policy import RuleName

Kind = Literal["template", "source"]
Severity = Literal["info", "warning", "critical"]


class Sign(msgspec.Struct, omit_defaults=True):
    """What a rule saw when it tripped."""

    value: float
    threshold: float
    since: int
    before: float | None = None
    dollars_per_day: float | None = None


class Breach(msgspec.Struct, omit_defaults=True):
    """A rule that has tripped and not yet cleared."""

    sign: Sign
    tripped: int
    hold: int
    """How long it must look well before it clears."""
    level: float | None = None
    """Its value over the calls since it tripped."""
    well_since: int | None = None


class Diagnosis(msgspec.Struct, omit_defaults=True):
    cause: str | None = None
    where: str | None = None
    fix: str | None = None
    reachable_hit_rate: float | None = None


class Alert(msgspec.Struct, omit_defaults=True):
    """One thing that went wrong with one subject. It ends when its leading `rule` clears."""

    kind: Kind
    subject: str
    rule: RuleName
    sign: Sign
    fired: int
    severity: Severity
    first_seen: bool = False
    """It was already under the threshold when it was first seen."""
    also: list[RuleName] = []
    latest: float | None = None
    diagnosis: Diagnosis | None = None
    ended: int | None = None
    lapsed: bool = False
    """It ended with no recovery: the calls stopped, or the change became the usual."""
    incident: str | None = None
    told: int | None = None
    """When its incident's message was queued."""
    channels: list[str] = []


class Standing(msgspec.Struct, omit_defaults=True):
    suspected: dict[RuleName, int] = {}
    """Since when each rule has looked bad, while that awaits a second look."""
    breaches: dict[RuleName, Breach] = {}
    cleared: dict[RuleName, int] = {}
    floor: int = 0
    """The start of the latest recovery. Calls before it raise nothing new."""
    alerts: list[Alert] = []
    """Those that are firing, or whose recovery is yet to be told."""
    last_call: int = 0
    """To the hour, and kept up only while something is wrong."""
    is_known: bool = False
    """A template has had an alert; a source has been heard while it was live."""

    def firing(self) -> list[Alert]:
        return [alert for alert in self.alerts if alert.ended is None]


Standings = dict[tuple[Kind, str], Standing]
