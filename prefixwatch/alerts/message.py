"""Writes a notice in the form of each kind of channel."""

from collections.abc import Sequence
from datetime import tzinfo
from html import escape
from typing import NamedTuple

from prefixwatch.alerts import wording
from prefixwatch.alerts.channels import slack
from prefixwatch.alerts.channels.channel import Message
from prefixwatch.alerts.incidents import Notice
from prefixwatch.core.clock import to_datetime
from prefixwatch.core.display import money, plural, printable
from prefixwatch.core.usage import Json

_SHOWN = 10
_NAME_IN_TITLE = 60


class _Entry(NamedTuple):
    name: str
    sentence: str
    facts: Sequence[tuple[str, str]] = ()
    link: str | None = None


def message_of(notice: Notice, link_base: str | None, zone: tzinfo, now: int) -> Message:
    sentence = wording.recovery if notice.kind == "resolved" else wording.summary
    entries = [
        _Entry(
            alert.subject if alert.kind == "template" else f"Source {alert.subject}",
            sentence(alert),
            wording.facts(alert, zone),
            wording.link_to(alert, link_base),
        )
        for alert in notice.alerts[:_SHOWN]
    ]
    title = _title(notice, entries[0])
    everything = link_base and f"{link_base}/dashboard/alerts"
    if (left_out := len(notice.alerts) - _SHOWN) > 0:
        listed = "`prefixwatch alerts list` shows them all"
        entries.append(_Entry(f"And {left_out:,} more", listed, (), everything))
    if notice.still_firing:
        rest = f"{plural(notice.still_firing, 'other alert')} of this incident"
        entries.append(_Entry("Still firing", rest, (), everything))
    alerts = [wording.as_json(alert, link_base) for alert in notice.alerts]
    # The dearest alert's fields stand at the top too, for receivers that take one at a time.
    event = alerts[0] | {"alerts": alerts}
    return _composed(title, entries, f"alert.{notice.kind}", event, now)


def trial_message(link_base: str | None, now: int) -> Message:
    link = link_base and f"{link_base}/dashboard/alerts"
    entry = _Entry("This channel works", "Alerts will arrive here", (), link)
    return _composed("A test from Prefixwatch", [entry], "alert.test", {}, now)


def _title(notice: Notice, first: _Entry) -> str:
    count = len(notice.alerts)
    name = first.name if len(first.name) <= _NAME_IN_TITLE else f"{first.name[:_NAME_IN_TITLE]}…"
    if notice.kind == "resolved":
        return f"Resolved: {name}" + (f" and {count - 1:,} more" if count > 1 else "")
    dollars = sum(alert.sign.dollars_per_day or 0 for alert in notice.alerts)
    cost = f", about {money(dollars)} a day" if dollars else ""
    if notice.kind == "digest" and count > 1:
        return f"{count:,} templates were already missing their targets when first seen{cost}"
    grades = {alert.severity for alert in notice.alerts}
    grade = next(grade for grade in ("critical", "warning", "info") if grade in grades)
    if count > 1:
        return f"[{grade}] {name} and {count - 1:,} more got worse together{cost}"
    return f"[{grade}] {name}: {first.sentence[0].lower()}{first.sentence[1:]}{cost}"


def _composed(title: str, entries: list[_Entry], kind: str, fields: Json, now: int) -> Message:
    return Message(
        subject=title,
        slack=slack.slack_payload(title, [slack.section(_markup(entry)) for entry in entries]),
        event={"type": kind, "timestamp": to_datetime(now), "title": title} | fields,
        text="\n\n".join([printable(title), *map(_text, entries)]) + "\n",
        html=(
            '<!doctype html><html><body style="font:15px/1.5 system-ui,sans-serif;color:#1f2328;'
            f'max-width:680px"><h2 style="font-size:18px">{escape(title)}</h2>'
            f"{''.join(map(_html, entries))}</body></html>"
        ),
    )


def _markup(entry: _Entry) -> str:
    lines = [f"*{slack.escaped(entry.name)}*: {slack.escaped(entry.sentence)}."]
    lines += [f"*{label}:* {slack.escaped(text)}" for label, text in entry.facts]
    lines += [slack.link(entry.link, "Open the dashboard")] if entry.link else []
    return "\n".join(lines)


def _text(entry: _Entry) -> str:
    lines = [f"{entry.name}: {entry.sentence}."]
    lines += [f"  {label}: {text}" for label, text in entry.facts]
    lines += [f"  {entry.link}"] if entry.link else []
    return "\n".join(map(printable, lines))


def _html(entry: _Entry) -> str:
    label_style = "color:#59636e;padding:0 16px 0 0;vertical-align:top;white-space:nowrap"
    rows = "".join(
        f'<tr><td style="{label_style}">{label}</td><td>{escape(text)}</td></tr>'
        for label, text in entry.facts
    )
    link = f'<a href="{escape(entry.link)}">Open the dashboard</a>' if entry.link else ""
    return (
        f'<p style="margin:20px 0 4px"><b>{escape(entry.name)}</b>: {escape(entry.sentence)}.</p>'
        f'<table style="border-collapse:collapse;font:inherit">{rows}</table>{link}'
    )
