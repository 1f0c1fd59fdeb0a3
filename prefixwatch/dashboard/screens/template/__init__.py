"""One template: how it is doing, why it misses, and what to do about it."""

from collections.abc import Sequence
from dataclasses import replace

import streamlit as st

from prefixwatch.core.display import percent
from prefixwatch.core.usage import Json
from prefixwatch.dashboard import tiles
from prefixwatch.dashboard.actions import draw_outcome
from prefixwatch.dashboard.caveats import draw_caveats
from prefixwatch.dashboard.charts import Level, Line, bars, lines
from prefixwatch.dashboard.filters import draw_template_menu
from prefixwatch.dashboard.findings import draw_causes, draw_fixes, draw_results
from prefixwatch.dashboard.frame import draw_heading, draw_no_calls, heading
from prefixwatch.dashboard.hit_rate import draw_hit_rate
from prefixwatch.dashboard.markup import card, note
from prefixwatch.dashboard.screens.overview import by_recoverable_cost
from prefixwatch.dashboard.screens.template import renaming
from prefixwatch.dashboard.screens.template.prompt_map import draw_prompt_map
from prefixwatch.dashboard.screens.template.replay import draw_gaps, draw_whatif
from prefixwatch.dashboard.view import View

_FIVE = (tiles.HIT_RATE, tiles.WASTED, tiles.STABILITY, tiles.EFFECTIVE, tiles.PER_SUCCESS)
_STABILITY = (
    Line("Prefix", "prefix_stability", "plain", percent),
    Line("Static (tools and system)", "static_stability", "plain", percent, "dotted"),
)
_SMALL = 120


def draw_template(view: View) -> None:
    if not (name := view.param("template")):
        if not (rows := by_recoverable_cost(view.get("/v1/stats")["rows"])):
            draw_heading(view, "Template")
            draw_no_calls(view)
            return
        name = rows[0]["key"]
        view = replace(view, params={**view.params, "template": [name]})
    with heading(view, name):
        draw_template_menu(view)
        if view.may_change:
            renaming.draw_rename(name)
    draw_outcome(renaming.PLACE)
    stats = view.get("/v1/stats")
    total = stats["total"]
    if not tiles.has_calls(total):
        if present := renaming.present_name(name):
            link = (present, view.link(template=present))
            note("This template has a new name:", "empty", link)
        else:
            draw_no_calls(view)
        return
    tiles.draw_tiles(tiles.compared(view, _FIVE, total))
    draw_caveats(view, total)
    has_tasks = total["cost_per_success"] is not None
    points = view.get("/v1/series", step=view.period.step(), tasks=has_tasks)["points"]
    found = view.get("/v1/findings")["findings"]
    left, right = st.columns([7, 5])
    with left:
        _draw_hit_rate(view, points, total)
    with right:
        draw_causes(view, found, total)
    prompt = view.get("/v1/prompt-map")
    draw_prompt_map(prompt)
    draw_fixes(view, found)
    draw_results(stats["fixes"])
    _draw_other_metrics(view, points, total)
    # With neither reads nor fingerprints, a replay would take every call for a miss.
    if total["basis"] == "buckets" or (total["hit_rate"] is None and not prompt["parts"]):
        return
    left, right = st.columns(2)
    with left:
        draw_gaps(view)
    with right:
        draw_whatif(view, is_broken=bool(prompt["break"]))


def _draw_hit_rate(view: View, points: Sequence[Json], total: Json) -> None:
    more, levels = [], []
    if total["reachable_hit_rate"] is not None:
        more.append(Line("Reachable (modelled)", "reachable_hit_rate", "read", percent, "dashed"))
    if rate := total["break_even_hit_rate"]:
        levels.append(Level(rate, f"Break-even, {percent(rate)}", "dotted"))
    draw_hit_rate(view, points, 220, more, levels)


def _draw_other_metrics(view: View, points: Sequence[Json], total: Json) -> None:
    wasted, stability, effective, success = st.columns(4)
    with wasted, card(tiles.WASTED.label):
        bars(
            view,
            points,
            [("loss", "Wasted", tiles.WASTED.field)],
            _SMALL,
            tiles.WASTED.why_unknown(total),
        )
    static = total["static_stability"]
    legend = [] if static is None else [("plain dotted", f"Static, {percent(static)}")]
    with stability, card(tiles.STABILITY.label, legend=legend):
        lines(view, points, _STABILITY, _SMALL, lacking=tiles.STABILITY.why_unknown(total))
    for column, metric in ((effective, tiles.EFFECTIVE), (success, tiles.PER_SUCCESS)):
        with column, card(metric.label):
            line = Line(metric.label, metric.field, "plain")
            lines(view, points, [line], _SMALL, lacking=metric.why_unknown(total))
