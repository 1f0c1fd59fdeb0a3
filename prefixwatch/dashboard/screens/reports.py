"""The cost report of any week or month, to read or to download."""

import streamlit as st

from prefixwatch.dashboard import api
from prefixwatch.dashboard.filters import bound, draw_chips
from prefixwatch.dashboard.frame import heading
from prefixwatch.dashboard.markup import note
from prefixwatch.dashboard.view import View

_FORMATS = (
    ("HTML", "html", "html", "text/html"),
    ("Markdown", "markdown", "md", "text/markdown"),
    ("JSON", "json", "json", "application/json"),
)


def draw_reports(view: View) -> None:
    # A report keeps the service's time zone, as the one that is sent does, unless one is asked for.
    zone = view.param("timezone")
    listed = api.get("/v1/reports", timezone=zone)
    spans = {span["key"]: span for span in (*listed["weeks"], *listed["months"])}
    ended = (key for key, span in spans.items() if span["complete"])
    key = view.param("report") or next(ended, None) or next(iter(spans), None)
    if key is None:
        note("There is nothing to report yet.", "empty")
        return
    question = {"week" if "W" in key else "month": key, "timezone": zone, **view.labels}

    def label(key: str) -> str:
        span = spans.get(key, {"label": key, "complete": True})
        return f"{span['label']}{'' if span['complete'] else ', so far'}"

    page = api.document("/v1/report", format="html", **question)
    with heading(view, "Reports", "What a week or a month cost, against the one before."):
        st.selectbox(
            "Week or month",
            list(dict.fromkeys([*spans, key])),
            format_func=label,
            label_visibility="collapsed",
            width=270,
            **bound("report", key, lambda chosen: {"report": chosen}),
        )
        for title, form, ending, kind in _FORMATS:
            st.download_button(
                title,
                api.later("/v1/report", format=form, **question),
                f"prefixwatch-{key}.{ending}",
                kind,
                key=f"report-{form}",
                on_click="ignore",
                icon=":material/download:",
            )
    draw_chips(view)
    with st.container(key="report-page"):
        # Its links would otherwise open inside the frame.
        st.iframe(page.replace("<head>", '<head><base target="_blank">', 1), alt="The report")
