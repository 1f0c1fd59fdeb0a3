"""Names the cause of an alert, from the findings since it began."""

from dataclasses import replace

from prefixwatch.alerts.policy import Limits
from prefixwatch.alerts.state import Alert, Diagnosis, Sign
from prefixwatch.alerts.transitions import severity_of
from prefixwatch.analytics.findings import findings
from prefixwatch.analytics.metrics import ratio
from prefixwatch.analytics.selection import Grouping, Selection
from prefixwatch.analytics.sums import call_sums
from prefixwatch.core.causes import Cause
from prefixwatch.core.clock import to_micros
from prefixwatch.store.database import Database

_ALIKE = 0.05
_SUMS = ("judged_read", "judged_input", "lost_tokens", "compared")


def diagnose(database: Database, alert: Alert, limits: Limits, now: int) -> None:
    diagnosis = alert.diagnosis = Diagnosis()
    if alert.kind != "template":
        return
    if alert.rule == "fix_success":
        diagnosis.fix = "Turn `relocate` off for this template, or set PREFIXWATCH_OPTIMIZE=off."
        return
    # A rule's window can begin after the break, so as long again before it is searched too.
    calls = Selection(2 * alert.sign.since - now, now + 1, {"template": alert.subject})
    found = (f for f in findings(database, calls, now) if f.cause is not Cause.REPEATED_REQUEST)
    if dearest := next(found, None):
        diagnosis.cause, diagnosis.where = dearest.cause.value, dearest.where
        diagnosis.fix = dearest.fix
    calls = replace(calls, since=to_micros(dearest.since) if dearest else alert.sign.since)
    sums = call_sums(database, calls, Grouping(), now, _SUMS)[()]
    if dearest and sums["judged_input"] and alert.rule in ("hit_rate", "hit_rate_fall"):
        alert.sign = _sharpened(alert.sign, calls.since, sums["judged_read"] / sums["judged_input"])
        alert.severity = severity_of(alert.sign.dollars_per_day, limits)
    # Without fingerprints, what could have been read is mostly unknown.
    reachable = ratio(sums["judged_read"] + sums["lost_tokens"], sums["judged_input"])
    if sums["compared"] and reachable is not None:
        diagnosis.reachable_hit_rate = min(reachable, 1)


def _sharpened(sign: Sign, since: int, value: float) -> Sign:
    """A rule's window only comes near the break. The finding knows its first call."""
    if (
        sign.before is None
        or sign.before <= max(sign.threshold, value, sign.value)
        or value > sign.value + _ALIKE
    ):
        return sign
    deeper = (sign.before - value) / (sign.before - sign.value)
    dollars = sign.dollars_per_day and sign.dollars_per_day * deeper
    return Sign(value, sign.threshold, since, sign.before, dollars)
