"""An alert in words and as JSON, alike in messages, the terminal and the dashboard."""

from datetime import tzinfo
from math import floor
from urllib.parse import urlencode

from prefixwatch.alerts.state import Alert, Diagnosis
from prefixwatch.analytics.prices import PICODOLLARS
from prefixwatch.core.clock import to_datetime
from prefixwatch.core.display import money, percent
from prefixwatch.core.usage import Json

_FIGURES = {
    "hit_rate": "Hit rate",
    "hit_rate_fall": "Hit rate",
    "prefix_stability": "Prefix stability",
    "static_stability": "Static stability",
    "wasted_writes": "Wasted writes",
    "cost_per_success": "Cost per successful task",
    "fix_success": "Task success with the fixes",
}


def summary(alert: Alert) -> str:
    """What went wrong, in one sentence with no full stop."""
    sign, figure = alert.sign, _FIGURES.get(alert.rule)
    value, before, limit = (_shown(alert, x) for x in (sign.value, sign.before, sign.threshold))
    if alert.rule == "source_silent":
        return f"No records for {sign.value:.0f} minutes, at a time when it is usually busy"
    if alert.rule == "wasted_writes":
        return f"{value} of cache writes expired unread within a day"
    if alert.rule == "fix_success":
        return f"{figure} is {value}, against {limit} for the held-out tasks"
    if alert.rule == "cost_per_success":
        return f"{figure} rose from {before} to {value}" if sign.before else f"{figure} is {value}"
    if sign.before is None or sign.before < sign.threshold:
        return f"{figure} is {value}, under the threshold of {limit}"
    return f"{figure} fell from {before} to {value}"


def recovery(alert: Alert) -> str:
    if alert.rule == "source_silent":
        return "Records are arriving again"
    now, was = _shown(alert, alert.latest), _shown(alert, alert.sign.value)
    if alert.rule == "wasted_writes":
        return f"Wasted writes are down to {now} in the past day, from {was}"
    return f"{_FIGURES[alert.rule]} recovered to {now}, from {was}"


def facts(alert: Alert, zone: tzinfo) -> list[tuple[str, str]]:
    """The labelled lines under the summary."""
    sign, found = alert.sign, alert.diagnosis or Diagnosis()
    if alert.ended is not None:
        return [("Lasted", f"{_moment(sign.since, zone)} to {_moment(alert.ended, zone)}")]
    lines = [("Since", _moment(sign.since, zone))]
    if sign.dollars_per_day is not None:
        pace = f"about {money(sign.dollars_per_day)} a day, at the past day's volume"
        lines.append(("Costs", f"{pace} ({alert.severity})"))
    if found.cause:
        lines.append(("Cause", f"{found.cause}: {found.where}"))
    if found.fix:
        lines.append(("Fix", found.fix))
    if (suggested := suggested_threshold(alert)) is not None:
        best = f"about {percent(found.reachable_hit_rate)} with every finding fixed (modelled)"
        advice = f"Give it its own threshold: hit_rate = {suggested:g} in an [[alerts]] table"
        lines.append((f"Cannot reach {sign.threshold:.0%}", f"It would reach {best}. {advice}."))
    if alert.also:
        lines.append(("Also tripped", ", ".join(alert.also)))
    return lines


def suggested_threshold(alert: Alert) -> float | None:
    """For a template that cannot reach its threshold: one that it would clear once fixed."""
    reachable = alert.diagnosis.reachable_hit_rate if alert.diagnosis else None
    sign = alert.sign
    if alert.rule != "hit_rate" or reachable is None or reachable >= sign.threshold:
        return None
    if sign.before is not None and sign.before >= sign.threshold:
        return None
    return max(floor(reachable * 20 + 1e-9) - 2, 0) / 20


def link_to(alert: Alert, base: str | None) -> str | None:
    if base is None:
        return None
    if alert.kind == "source":
        return f"{base}/dashboard/alerts"
    return f"{base}/dashboard/template?{urlencode({'template': alert.subject})}"


def as_json(alert: Alert, base: str | None) -> Json:
    sign, found = alert.sign, alert.diagnosis or Diagnosis()
    state = "firing" if alert.ended is None else "lapsed" if alert.lapsed else "resolved"
    return {
        "template": alert.subject if alert.kind == "template" else None,
        "source": alert.subject if alert.kind == "source" else None,
        "rule": alert.rule,
        "state": state,
        "time": to_datetime(alert.ended or alert.fired),
        "summary": recovery(alert) if state == "resolved" else summary(alert),
        "also": alert.also,
        "severity": alert.severity,
        "fired": to_datetime(alert.fired),
        "since": to_datetime(sign.since),
        "value": _public(alert, sign.value),
        "before": _public(alert, sign.before),
        "threshold": _public(alert, sign.threshold),
        "latest": _public(alert, sign.value if alert.latest is None else alert.latest),
        "dollars_per_day": sign.dollars_per_day,
        "cause": found.cause,
        "where": found.where,
        "fix": found.fix,
        "reachable_hit_rate": found.reachable_hit_rate,
        "suggested_threshold": suggested_threshold(alert),
        "first_seen": alert.first_seen,
        "incident": alert.incident,
        "link": link_to(alert, base),
    }


def _public(alert: Alert, value: float | None) -> float | None:
    return value / PICODOLLARS if value and alert.rule == "cost_per_success" else value


def _shown(alert: Alert, value: float | None) -> str:
    is_money = alert.rule in ("wasted_writes", "cost_per_success")
    return (money if is_money else percent)(_public(alert, value))


def _moment(time: int, zone: tzinfo) -> str:
    return to_datetime(time).astimezone(zone).strftime("%a %d %b %H:%M %Z")
