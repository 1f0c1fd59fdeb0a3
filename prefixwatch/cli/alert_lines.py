"""Prints alerts, silences and channels."""

from collections.abc import Mapping, Sequence
from typing import Any

from prefixwatch.cli.terminal import moment, print_line
from prefixwatch.core.display import money, percent

Row = Mapping[str, Any]

_STYLES = {"firing": "bold red", "resolved": "green", "lapsed": "dim"}


def print_alerts(alerts: Sequence[Row]) -> None:
    for alert in alerts:
        name = alert["template"] or f"source {alert['source']}"
        notes = [alert["rule"], *alert["also"]]
        if alert["state"] == "firing":
            notes += [alert["severity"], *(["silenced"] if alert.get("silenced") else [])]
        print_line(
            f"{moment(alert['time'])}  ",
            (f"{alert['state']:<9}", _STYLES[alert["state"]]),
            (name, "bold"),
            (f"  ({', '.join(notes)})", "dim"),
        )
        for line in _details(alert):
            print_line(line, indent=2)


def print_delivery_state(silences: Sequence[Row], channels: Sequence[Row]) -> None:
    for silence in silences:
        print_silence(silence)
    for channel in channels:
        counts = ", ".join(f"{channel[stage]:,} {stage}" for stage in ("sent", "pending", "failed"))
        error = f"; last attempt: {channel['error']}" if channel["error"] else ""
        print_line(f"Channel {channel['name']}: {counts}", (error, "red"))
    if not channels:
        print_line("No channel is set up, so nobody is told. Set PREFIXWATCH_SLACK_URL, for one.")


def print_silence(silence: Row) -> None:
    what = f"{silence['rule'] or 'every rule'} for {silence['template'] or 'every template'}"
    reason = f" ({silence['reason']})" if silence["reason"] else ""
    print_line(f"Silence {silence['id']}: {what}, until {moment(silence['until'])}{reason}")


def _details(alert: Row) -> list[str]:
    if alert["state"] != "firing":
        return [f"{alert['summary']}."]
    dollars = alert["dollars_per_day"]
    cost = "" if dollars is None else f" About {money(dollars)} a day."
    lines = [f"{alert['summary']}, since {moment(alert['since'])}.{cost}"]
    if alert["cause"]:
        lines.append(f"Cause: {alert['cause']}: {alert['where']}")
    if alert["fix"]:
        lines.append(f"Fix: {alert['fix']}")
    if alert["suggested_threshold"] is not None:
        lines.append(
            f"It can reach only about {percent(alert['reachable_hit_rate'])} (modelled). "
            f"Give it its own threshold: hit_rate = {alert['suggested_threshold']:g}"
        )
    return lines
