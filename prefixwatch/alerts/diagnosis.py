"""Names the cause of an alert, from the findings since it began."""

from dataclasses import replace

from prefixwatch.alerts.state import Alert, Diagnosis, Sign
from prefixwatch.analytics.findings import findings
from prefixwatch.analytics.metrics import ratio
from prefixwatch.analytics.selection import Grouping, Selection
from prefixwatch.analytics.sums import call_sums
from prefixwatch.core.causes import Cause
from prefixwatch.core.clock import to_micros
from prefixwatch.store.database import Database

_SUMS = ("judged_read", "judged_input", "lost_tokens", "compared")


def diagnose(database: Database, alert: Alert, now: int) -> None:
    diagnosis = alert.diagnosis = Diagnosis()
    if alert.kind != "template":
        return
    if alert.rule == "fix_success":
        diagnosis.fix = "Turn `relocate` off for this template, or set PREFIXWATCH_OPTIMIZE=off."
        return
    calls = Selection(alert.sign.since, now + 1, {"template": alert.subject})
    found = (f for f in findings(database, calls, now) if f.cause is not Cause.REPEATED_REQUEST)
    if dearest := next(found, None):
        diagnosis.cause, diagnosis.where = dearest.cause.value, dearest.where
        diagnosis.fix = dearest.fix
        calls = replace(calls, since=to_micros(dearest.since))
    sums = call_sums(database, calls, Grouping(), now, _SUMS)[()]
    if dearest and sums["judged_input"] and alert.rule in ("hit_rate", "hit_rate_fall"):
        alert.sign = _sharpened(alert.sign, calls.since, sums["judged_read"] / sums["judged_input"])
    # Without fingerprints, what could have been read is mostly unknown.
    reachable = ratio(sums["judged_read"] + sums["lost_tokens"], sums["judged_input"])
    if sums["compared"] and reachable is not None:
        diagnosis.reachable_hit_rate = min(reachable, 1)


def _sharpened(sign: Sign, since: int, value: float) -> Sign:
    """A rule's window can begin before the break. The finding knows its first call."""
    if sign.before is None or sign.before < sign.threshold or value >= sign.value:
        return sign
    deeper = (sign.before - value) / (sign.before - sign.value)
    dollars = sign.dollars_per_day and sign.dollars_per_day * deeper
    return Sign(value, sign.threshold, since, sign.before, dollars)
