"""What it all costs, and what to fix first."""

from collections.abc import Sequence

import streamlit as st

from prefixwatch.core.clock import parse_time
from prefixwatch.core.display import UNKNOWN, money, number, percent
from prefixwatch.core.usage import Json
from prefixwatch.dashboard import cells, tiles
from prefixwatch.dashboard.caveats import draw_caveats
from prefixwatch.dashboard.charts import COSTS, bars
from prefixwatch.dashboard.findings import draw_dearest
from prefixwatch.dashboard.frame import draw_heading, draw_no_calls
from prefixwatch.dashboard.hit_rate import draw_hit_rate
from prefixwatch.dashboard.markup import card, draw
from prefixwatch.dashboard.table import Column, Table, figure
from prefixwatch.dashboard.view import View
from prefixwatch.dashboard.wording import cents, estimated

_HEADLINE = (tiles.SPEND, tiles.SAVED, tiles.WASTED, tiles.HIT_RATE, tiles.EFFECTIVE)
_SPARKLINE_POINTS = 31


def draw_overview(view: View) -> None:
    draw_heading(view, "Overview")
    stats = view.get("/v1/stats")
    total = stats["total"]
    if not tiles.has_calls(total):
        draw_no_calls(view)
        return
    tiles.draw_tiles(tiles.compared(view, _HEADLINE, total))
    draw_caveats(view, total)
    points = view.get("/v1/series", step=view.period.step())["points"]
    left, right = st.columns([7, 5])
    with left:
        draw_hit_rate(view, points, 232)
    with right, card("Spend"):
        bars(view, points, COSTS, 180)
        _draw_split(total)
    draw_dearest(view, total)
    _draw_templates(view, stats["rows"])


def by_recoverable_cost(rows: Sequence[Json]) -> list[Json]:
    return sorted(rows, key=lambda row: (-(row["recoverable_cost"] or 0), -(row["cost"] or 0)))


def _draw_split(total: Json) -> None:
    if cost := total["cost"]:
        parts = [
            (c, label, total[field], f"{total[field] / cost:.0%}") for c, label, field in COSTS
        ]
        draw("split", parts=parts)


def _draw_templates(view: View, rows: Sequence[Json]) -> None:
    table = Table(view, "templates", by_recoverable_cost(rows))
    names = [row["key"] for row in table.visible()]
    trends = view.get("/v1/sparklines", of=names, step=view.period.step(_SPARKLINE_POINTS))

    def template(row: Json) -> str:
        return cells.name(row["key"], view.link("template", template=row["key"]))

    def trend(row: Json) -> str:
        return _sparkline(view, trends["templates"][row["key"]])

    wasted = tiles.WASTED
    columns = (
        Column("Template", "key", cell=template),
        figure("Recoverable", "recoverable_cost", _recoverable, "Modelled: what its fixes save."),
        figure("Spend", "cost", cents),
        figure("Hit rate", "hit_rate", percent),
        Column("Trend", None, cell=trend, meaning="The hit rate over the period, from 0 to 100%."),
        figure("Reachable", "reachable_hit_rate", estimated(percent), "Modelled: once fixed."),
        Column(wasted.label, wasted.field, style="figure", cell=wasted.shown),
        figure("Stability", "prefix_stability", percent, tiles.STABILITY.meaning),
        figure("Static", "static_stability", percent, "The stability of all tools and system."),
        figure("$/1M", "effective_per_million", money, tiles.EFFECTIVE.meaning),
        figure("Requests", "requests", number),
    )
    with card("Templates", "By the money that can be recovered. \u2248 marks an estimate.") as top:
        table.draw(columns, top)


def _recoverable(cost: float | None) -> str:
    if cost is None:
        return UNKNOWN
    return cells.tinted(estimated(cents)(cost), "bad strong" if cost >= 0.005 else "quiet")


def _sparkline(view: View, points: Sequence[Json]) -> str:
    period = view.period

    def across(point: Json) -> float:
        middle = (parse_time(point["time"], 0) + parse_time(point["until"], 0)) / 2
        return min(max((middle - period.since) / period.length, 0), 1)

    return cells.sparkline(
        [(across(p), p["hit_rate"]) for p in points if p["hit_rate"] is not None]
    )
