"""What is firing and what has fired, and whether the messages arrived."""

from collections.abc import Sequence

import streamlit as st

from prefixwatch.core.display import number, plural
from prefixwatch.core.usage import Json
from prefixwatch.dashboard import api, cells
from prefixwatch.dashboard.actions import NEEDS_ADMIN, attempt, draw_outcome, report
from prefixwatch.dashboard.frame import draw_heading, firing_now
from prefixwatch.dashboard.markup import card, draw, note
from prefixwatch.dashboard.period import ALL
from prefixwatch.dashboard.rules import rule_title
from prefixwatch.dashboard.screens.silences import draw_silence_button, draw_silences
from prefixwatch.dashboard.table import Column, Table, figure
from prefixwatch.dashboard.view import View
from prefixwatch.dashboard.wording import ABOUT, DOT, cents, length, sentence

_MOODS = {"critical": "bad", "warning": "bad", "failed": "bad", "resolved": "good", "sent": "good"}
_IN_FULL = 5


def draw_alerts(view: View) -> None:
    draw_heading(view, "Alerts")
    template, every = view.param("template"), firing_now()
    firing = [alert for alert in every if template in (None, alert["template"])]
    firing.sort(key=lambda alert: -(alert["dollars_per_day"] or 0))
    with card("Firing"):
        draw_outcome("firing")
        for index, alert in enumerate(firing[:_IN_FULL]):
            _draw_firing(view, alert, index)
        if len(firing) > _IN_FULL:
            note(f"And {number(len(firing) - _IN_FULL)} that cost less, in the history below.")
        if hidden := len(every) - len(firing):
            words = f"The template filter hides {plural(hidden, 'firing alert')}."
            note(words, "quiet" if firing else "empty", ("Show all", view.link(template=None)))
        elif not firing:
            note("Nothing is firing.", "empty")
    # "All" ends with the last call, and a source is found to be silent only after that.
    period = {} if view.period.preset == ALL else view.period.query()
    found = api.get("/v1/alerts", template=template, **period)
    _draw_history(view, found["alerts"])
    left, right = st.columns(2)
    with left:
        _draw_channels(view, found["channels"])
    with right:
        draw_silences(view, found["silences"])
    _draw_deliveries(view)


def _subject(view: View, alert: Json) -> str:
    if name := alert["template"]:
        return cells.name(name, view.link("template", template=name))
    return cells.name(alert["source"] or "Unnamed source", view.link("sources"))


def _state(state: str) -> str:
    return cells.pill(sentence(state), "bad" if state == "firing" else _MOODS.get(state, ""))


def _draw_firing(view: View, alert: Json, index: int) -> None:
    facts = [rule_title(alert["rule"]), f"for {length(view.age(alert['since'] or alert['fired']))}"]
    facts += [f"{ABOUT}{cents(alert['dollars_per_day'])} a day"] if alert["dollars_per_day"] else []
    with st.container(horizontal=True, wrap=False, key=f"firing-{index}"):
        mood, subject = _MOODS.get(alert["severity"], ""), _subject(view, alert)
        draw("alert", alert=alert, mood=mood, subject=subject, facts=DOT.join(facts))
        if not alert["silenced"]:
            draw_silence_button(view, alert)


def _draw_history(view: View, alerts: Sequence[Json]) -> None:
    rows = [
        alert
        | {
            "subject": alert["template"] or alert["source"],
            "ended": None if alert["state"] == "firing" else alert["time"],
        }
        for alert in alerts
    ]
    columns = (
        Column("State", "state", _state),
        Column("Subject", "subject", style="narrow", cell=lambda alert: _subject(view, alert)),
        Column("What happened", "summary", cells.prose, "prose"),
        Column("Fired", "fired", view.moment),
        Column("Ended", "ended", view.moment),
    )
    is_filtered = bool(view.labels.keys() - {"template"})
    caption = "Of the filters, only the period and the template apply to alerts." * is_filtered
    with card("History", caption) as top:
        if rows:
            Table(view, "alerts", rows).draw(columns, top)
        else:
            note("No alert has fired in this period.", "empty")


def _draw_channels(view: View, channels: Sequence[Json]) -> None:
    def health(error: str | None) -> str:
        return cells.tinted(error, "bad") if error else cells.tinted("No errors", "quiet")

    columns = (
        Column("Channel", "name"),
        Column("State", "error", health, "prose"),
        figure("Sent", "sent", number),
        figure("Waiting", "pending", number),
        figure("Failed", "failed", number),
    )
    with card("Channels") as top:
        if not channels:
            note(
                "Alerts show only here. To be told, set PREFIXWATCH_SLACK_URL or "
                "PREFIXWATCH_WEBHOOK_URL, or name a channel in prefixwatch.toml.",
                "empty",
            )
            return
        top.button(
            "Send a test",
            on_click=_send_test,
            size="small",
            disabled=not view.may_change,
            help=None if view.may_change else NEEDS_ADMIN,
        )
        draw_outcome("channels")
        Table(view, "channels", channels, sorts=False).draw(columns, top)


def _send_test() -> None:
    answer = attempt("channels", "POST", "/v1/alerts/test", {})
    for result in answer["results"] if answer else ():
        if result["error"]:
            report("channels", f"{result['channel']} failed: {result['error']}", "problem")
        else:
            report("channels", f"Sent a test to {result['channel']}.")


def _draw_deliveries(view: View) -> None:
    if not (rows := api.get("/v1/alerts/deliveries", limit=200)["deliveries"]):
        return
    columns = (
        Column("State", "state", _state),
        Column("Channel", "channel"),
        Column("Message", "subject", str, "prose"),
        Column("Queued", "created", view.moment),
        figure("Tries", "attempts", number),
        Column("Last error", "error", lambda error: error or cells.name(None), "prose"),
    )
    with card("Deliveries", "The latest messages, whatever the period.") as top:
        Table(view, "deliveries", rows).draw(columns, top)
