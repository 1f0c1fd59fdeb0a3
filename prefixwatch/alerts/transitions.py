"""Moves a subject's standing on by one look: from suspicion to alert, and on to recovery."""

from collections.abc import Mapping

from msgspec.structs import replace

from prefixwatch.alerts.policy import Limits, RuleName
from prefixwatch.alerts.rules import SOURCE_RULES, TEMPLATE_RULES, Look, Recovery, Rule
from prefixwatch.alerts.series import MEMORY
from prefixwatch.alerts.state import Alert, Breach, Kind, Severity, Sign, Standing
from prefixwatch.core.clock import DAY, HOUR

FORGET = 14 * DAY
"""An alert lapses when its subject has had no calls for this long."""

RULES: Mapping[Kind, Mapping[RuleName, Rule]] = {
    "template": TEMPLATE_RULES,
    "source": SOURCE_RULES,
}
_ORDER = [*TEMPLATE_RULES, *SOURCE_RULES]
_FROM_USUAL = ("hit_rate_fall", "cost_per_success")
_NEVER_IN_DIGEST = (*_FROM_USUAL, "fix_success")
_BY_THE_HOUR = ("wasted_writes", "cost_per_success")
_HOLD_BEATS = 4
_RELAPSE_BEATS = 120


def advance(kind: Kind, subject: str, look: Look) -> None:
    standing = look.standing
    for name, rule in RULES[kind].items():
        if name in look.limits.off:
            lapse(standing, name, look.now)
        elif breach := standing.breaches.get(name):
            _watch(name, rule, breach, look)
        elif (sign := rule.trips(look)) is None:
            standing.suspected.pop(name, None)
        # Evaluations are never quite on time, so half a beat stands for the next one.
        elif look.now - standing.suspected.setdefault(name, look.now) >= _beat(look) // 2:
            del standing.suspected[name]
            _trip(kind, subject, name, sign, look)
    if standing.breaches or standing.suspected:
        last = look.calls.last_time
        standing.last_call = max(standing.last_call, last - last % HOUR)


def lapse(standing: Standing, name: RuleName, now: int) -> None:
    standing.suspected.pop(name, None)
    if standing.breaches.pop(name, None) and (alert := _led_by(standing, name)):
        alert.ended, alert.lapsed = now, True


def forget_if_idle(standing: Standing, now: int) -> None:
    if now - standing.last_call > FORGET:
        for name in [*standing.breaches, *standing.suspected]:
            lapse(standing, name, now)


def is_in_motion(standing: Standing, now: int) -> bool:
    """Whether time alone, with no new call, can change it soon."""
    return bool(standing.suspected) or any(
        breach.well_since is not None and now < breach.well_since + breach.hold
        for breach in standing.breaches.values()
    )


def severity_of(dollars_per_day: float | None, limits: Limits) -> Severity:
    if dollars_per_day is None:
        return "warning"
    if dollars_per_day >= limits.critical_dollars:
        return "critical"
    return "warning" if dollars_per_day >= limits.warning_dollars else "info"


def _beat(look: Look) -> int:
    return look.calls.ladder.beat


def _led_by(standing: Standing, name: RuleName) -> Alert | None:
    return next((alert for alert in standing.firing() if alert.rule == name), None)


def _trip(kind: Kind, subject: str, name: RuleName, sign: Sign, look: Look) -> None:
    standing, now = look.standing, look.now
    # What comes straight back must stay well for longer than it did last time.
    respite = now - standing.cleared.get(name, 0)
    hold = 2 * respite if respite <= _RELAPSE_BEATS * _beat(look) else 0
    standing.breaches[name] = Breach(sign, now, max(hold, _HOLD_BEATS * _beat(look)))

    severity = severity_of(sign.dollars_per_day, look.limits)
    was_bad = name not in _NEVER_IN_DIGEST and (sign.before is None or sign.before < sign.threshold)
    first_seen = was_bad and not standing.is_known and kind == "template"
    slack = HOUR if name in _BY_THE_HOUR else 0
    # Trouble that began before an alert fired is part of that alert.
    host = next((a for a in standing.firing() if sign.since <= a.fired + slack), None)
    if host is None or name == "fix_success":  # Worse answers are not part of a dearer cache.
        standing.alerts.append(Alert(kind, subject, name, sign, now, severity, first_seen))
        standing.is_known = True
    elif _ORDER.index(name) < _ORDER.index(host.rule):
        host.also = [host.rule, *(other for other in host.also if other != name)]
        host.rule, host.sign, host.severity, host.latest = name, sign, severity, None
    elif name not in host.also:
        host.also.append(name)


def _watch(name: RuleName, rule: Rule, breach: Breach, look: Look) -> None:
    standing, now = look.standing, look.now
    latest, alert = rule.latest(look, breach), _led_by(standing, name)
    if alert and latest is not None:
        alert.latest = latest
    if recovery := rule.recovers(look, breach):
        breach.well_since = breach.well_since or now
        if now - breach.well_since >= breach.hold:
            _clear(name, breach, recovery, look)
    elif (name in _FROM_USUAL and now - breach.tripped > MEMORY) or _has_new_threshold(
        name, breach, look.limits
    ):
        lapse(standing, name, now)
    elif breach.well_since and rule.trips(look):
        breach.well_since = None


def _has_new_threshold(name: RuleName, breach: Breach, limits: Limits) -> bool:
    """A threshold that was moved past the value ends the alert. Any other is just adopted."""
    if name not in ("hit_rate", "prefix_stability", "static_stability"):
        return False
    threshold: float = getattr(limits, name)
    if threshold == breach.sign.threshold:
        return False
    breach.sign = replace(breach.sign, threshold=threshold)
    return (breach.sign.value if breach.level is None else breach.level) >= threshold


def _clear(name: RuleName, breach: Breach, recovery: Recovery, look: Look) -> None:
    standing, sign = look.standing, breach.sign
    del standing.breaches[name]
    standing.cleared[name] = look.now
    standing.floor = max(standing.floor, recovery.since)
    if alert := _led_by(standing, name):
        alert.ended, alert.latest = look.now, recovery.value
    if name == "hit_rate" and sign.before is not None:
        # A recovery that stops short of the old rate is not a new fall.
        fall = replace(sign, threshold=sign.before - look.limits.hit_rate_fall)
        if recovery.value < fall.threshold:
            standing.breaches.setdefault("hit_rate_fall", Breach(fall, look.now, breach.hold))
