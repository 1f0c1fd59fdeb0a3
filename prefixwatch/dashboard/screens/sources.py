"""Where the records come from, and what is missing from the figures."""

import streamlit as st

from prefixwatch.core.clock import HOUR
from prefixwatch.core.display import number, plural
from prefixwatch.core.usage import Json
from prefixwatch.dashboard import api, cells
from prefixwatch.dashboard.frame import draw_heading
from prefixwatch.dashboard.markup import card, note
from prefixwatch.dashboard.screens.polled import draw_engines, draw_reconciliation
from prefixwatch.dashboard.table import Column, Table, figure
from prefixwatch.dashboard.view import View
from prefixwatch.dashboard.wording import ago, cents, compact, sentence


def draw_sources(view: View) -> None:
    draw_heading(view, "Sources")
    found = view.get("/v1/sources")
    _draw_senders(view, found["sources"])
    draw_reconciliation(view)
    draw_engines(view)
    _draw_response_cache(view)
    left, right = st.columns(2)
    with left:
        _draw_unpriced(view, found["unpriced"])
    with right:
        _draw_rejections(view)


def _draw_senders(view: View, rows: list[Json]) -> None:
    def source(name: str | None) -> str:
        return cells.name(name, view.link("", source=name)) if name else "Not named"

    def state(row: Json) -> str:
        age = view.age(row["last_call"])
        return cells.pill(sentence(ago(age)), "good" if age < HOUR else "")

    columns = (
        Column("Source", "source", source),
        Column("Last heard", None, cell=state),
        Column("Latest call", "last_call", view.moment),
        figure("Requests", "requests", number, "In this period."),
        Column("Fingerprints", "fingerprinted", lambda has: "Yes" if has else "No"),
    )
    with card("Sending", "Hooks, importers and anything else that posts records.") as top:
        if rows:
            Table(view, "sources", rows).draw(columns, top)
        else:
            note("No source has sent a matching record.", "empty")


def _draw_response_cache(view: View) -> None:
    if not (layers := view.get("/v1/stats", by="provider")["response_cache"]):
        return
    columns = (
        Column("Match", "layer", lambda layer: cells.name(sentence(layer))),
        Column("Share of all calls", "share", cells.hit_meter),
        figure("Hits", "requests", number),
        figure("Saved", "saved", cents),
    )
    caption = "Calls that never reached a provider. They are in no other figure."
    with card("Response cache", caption) as top:
        Table(view, "response-cache", layers, sorts=False).draw(columns, top)


def _draw_unpriced(view: View, rows: list[Json]) -> None:
    columns = (
        Column("Model", "model", style="narrow"),
        Column("Provider", "provider", style="narrow"),
        figure("Requests", "requests", number),
        figure("Input tokens", "input", compact),
    )
    caption = "Left out of every cost until prefixwatch.toml gives their prices."
    with card("Unpriced models", caption) as top:
        if rows:
            Table(view, "unpriced", rows).draw(columns, top)
        else:
            note("Every model in this period has a price.", "empty")


def _draw_rejections(view: View) -> None:
    found = api.get("/v1/rejections")
    columns = (
        Column("When", "time", view.moment),
        Column("Why", "error", cells.prose, "prose"),
        figure("Rows", "rows", number),
    )
    caption = (
        f"Since the service started: {number(found['accepted'])} accepted, "
        f"{plural(found['duplicates'], 'duplicate')}, {number(found['rejected'])} rejected."
    )
    with card("Rejected records", caption) as top:
        if found["rejections"]:
            Table(view, "rejections", found["rejections"]).draw(columns, top)
        else:
            note("Nothing has been rejected.", "empty")
