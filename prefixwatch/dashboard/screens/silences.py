"""Keeps alerts from being sent for a time."""

import glob
import re

import streamlit as st

from prefixwatch.core.usage import Json
from prefixwatch.dashboard.actions import NEEDS_ADMIN, attempt, draw_outcome, report
from prefixwatch.dashboard.markup import card, draw, note
from prefixwatch.dashboard.rules import TITLES, rule_title
from prefixwatch.dashboard.view import View

_LENGTHS = {"1h": "1 hour", "4h": "4 hours", "1d": "1 day", "7d": "1 week"}


def draw_silence_button(view: View, alert: Json) -> None:
    key = f"silence-{alert['template']}-{alert['source']}-{alert['rule']}"
    subject = alert["template"] or alert["source"] or None
    rule = None if alert["template"] else alert["rule"]
    st.menu_button(
        "Silence",
        list(_LENGTHS),
        format_func=lambda length: f"For {_LENGTHS[length]}",
        key=key,
        on_click=lambda: _silence("firing", st.session_state[key], subject, rule),
        size="small",
        disabled=not view.may_change,
        help=None if view.may_change else NEEDS_ADMIN,
    )


def draw_silences(view: View, silences: list[Json]) -> None:
    with card("Silences") as top:
        if view.may_change:
            with top.popover("Add", size="small"):
                _draw_form(view)
        draw_outcome("silences")
        for silence in silences:
            with st.container(horizontal=True, wrap=False, key=f"silenced-{silence['id']}"):
                until, rule = view.moment(silence["until"]), rule_title(silence["rule"])
                draw(
                    "silence",
                    name=_subject(silence),
                    reason=silence["reason"],
                    rule=rule,
                    until=until,
                )
                st.button(
                    "Lift",
                    key=f"lift-{silence['id']}",
                    on_click=_lift,
                    args=(silence["id"],),
                    size="small",
                    disabled=not view.may_change,
                )
        if not silences:
            note("Nothing is silenced.", "empty")


def _subject(silence: Json) -> str:
    """The name as it was typed, before `glob.escape`."""
    if silence["template"] is None:
        return "Every source" if silence["rule"] == "source_silent" else "Every template"
    return re.sub(r"\[([*?\[])\]", r"\1", silence["template"])


def _draw_form(view: View) -> None:
    def submit() -> None:
        fields = ("length", "template", "rule", "reason")
        _silence("silences", *(st.session_state[f"new-{field}"] for field in fields))

    with st.form("new-silence", clear_on_submit=True, border=False, width=320):
        templates = view.choices["template"]
        st.selectbox("Template", templates, None, key="new-template", placeholder="Every template")
        st.selectbox("Rule", list(TITLES), None, rule_title, "new-rule", placeholder="Every rule")
        st.selectbox("For", list(_LENGTHS), format_func=_LENGTHS.__getitem__, key="new-length")
        st.text_input("Reason", key="new-reason", max_chars=200)
        st.form_submit_button("Add the silence", on_click=submit, type="primary")


def _silence(
    place: str, length: str, template: str | None, rule: str | None, reason: str | None = None
) -> None:
    # The API takes a pattern, and a name such as `a*` must silence only itself.
    pattern = template and glob.escape(template)
    body = {"duration": length, "template": pattern, "rule": rule, "reason": reason or None}
    if attempt(place, "POST", "/v1/alerts/silences", body) is not None:
        report(place, f"Silenced for {_LENGTHS[length]}.")


def _lift(silence: int) -> None:
    if attempt("silences", "DELETE", f"/v1/alerts/silences/{silence}") is not None:
        report("silences", "The silence is lifted.")
