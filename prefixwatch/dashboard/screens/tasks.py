"""What a finished task costs, and where the dearest tasks and conversations spent it."""

from collections.abc import Sequence

import streamlit as st

from prefixwatch.core.clock import parse_time
from prefixwatch.core.display import UNKNOWN, money, number, percent
from prefixwatch.core.usage import Json
from prefixwatch.dashboard import cells, tiles
from prefixwatch.dashboard.caveats import draw_caveats
from prefixwatch.dashboard.charts import Line, lines
from prefixwatch.dashboard.filters import bound
from prefixwatch.dashboard.frame import draw_heading, draw_no_calls
from prefixwatch.dashboard.markup import card, note
from prefixwatch.dashboard.screens.calls import draw_calls
from prefixwatch.dashboard.table import Column, Table, figure
from prefixwatch.dashboard.tiles import Tile
from prefixwatch.dashboard.view import View
from prefixwatch.dashboard.wording import estimated, length

_KINDS = {"task": "Tasks", "conversation": "Conversations"}
_OUTCOMES = {True: ("Succeeded", "good"), False: ("Failed", "bad")}
_POINTS = 31
"""Steps are long, since a task that spans two counts in both."""


def draw_tasks(view: View) -> None:
    for kind in _KINDS:
        if name := view.param(kind):
            draw_calls(view, kind, name)
            return
    draw_heading(view, "Tasks")
    total = view.get("/v1/stats", by="provider")["total"]
    if not tiles.has_calls(total):
        draw_no_calls(view)
        return
    has_tasks = any(total[f"tasks_{end}"] for end in ("succeeded", "failed", "unknown"))
    if has_tasks:
        _draw_figures(view, total)
    else:
        note(
            "These calls belong to no task. Make them inside prefixwatch.task(name), or give their "
            "records a task, to see what each success costs.",
            "news",
        )
        draw_caveats(view, total)
    asked = view.param("dearest")
    _draw_dearest(view, asked if asked in _KINDS else "task" if has_tasks else "conversation")


def _draw_figures(view: View, total: Json) -> None:
    succeeded, failed = total["tasks_succeeded"], total["tasks_failed"]

    def count(label: str, tasks: int) -> Tile:
        share = f"{percent(tasks / (succeeded + failed))} of those ended" if tasks else ""
        return Tile(label, number(tasks), share)

    tiles.draw_tiles(
        [
            *tiles.compared(view, [tiles.PER_SUCCESS], total),
            count("Succeeded", succeeded),
            count("Failed", failed),
            Tile("No outcome", number(total["tasks_unknown"]), "Running, or never reported"),
        ]
    )
    draw_caveats(view, total)
    left, right = st.columns(2)
    with left, card("Cost per successful task", "What failed tasks cost is included."):
        step = view.period.step(_POINTS)
        points = view.get("/v1/series", step=step, tasks=True)["points"]
        line = Line("Cost per success", "cost_per_success", "plain")
        lines(view, points, [line], 230, lacking="No task has succeeded at a known price.")
    with right, card("Hit rate by number of steps", "A step is one call.") as top:
        rows = [row | {"steps": _band(row)} for row in view.get("/v1/tasks/steps")["steps"]]
        columns = (
            Column("Steps", "steps"),
            Column("Hit rate", "hit_rate", cells.hit_meter),
            figure("Tasks", "tasks", number),
            figure("Cost per task", "cost_per_task", money),
        )
        Table(view, "steps", rows, sorts=False).draw(columns, top)


def _band(row: Json) -> str:
    fewest, most = row["fewest_steps"], row["most_steps"]
    if most is None:
        return f"{fewest} or more"
    return str(most) if most == fewest else f"{fewest} to {most}"


def _draw_dearest(view: View, kind: str) -> None:
    rows = [
        row | {"template": ", ".join(row["templates"]), "seconds": _seconds(row)}
        for row in view.get(f"/v1/{kind}s")[f"{kind}s"]
    ]
    with card(f"Dearest {kind}s", "Open one to see each call and its verdict.") as top:
        top.segmented_control(
            "Show",
            list(_KINDS),
            format_func=_KINDS.__getitem__,
            label_visibility="collapsed",
            size="small",
            **bound("dearest", kind, lambda chosen: {"dearest": chosen or kind}),
        )
        if rows:
            Table(view, f"{kind}s", rows).draw(_columns(view, kind), top)
        else:
            note(f"None of these calls names a {kind}.", "empty")


def _columns(view: View, kind: str) -> Sequence[Column]:
    def opening(row: Json) -> str:
        return cells.name(row[kind], view.link("tasks", **{kind: row[kind]}))

    def outcome(success: bool | None) -> str:
        return UNKNOWN if success is None else cells.pill(*_OUTCOMES[success])

    return [
        Column(kind.capitalize(), kind, cell=opening),
        *([Column("Outcome", "success", outcome)] if kind == "task" else []),
        Column("Template", "template", style="narrow"),
        Column("Began", "first_call", view.moment),
        figure("Took", "seconds", lambda seconds: length(seconds * 1_000_000)),
        figure("Calls", "requests", number),
        figure("Hit rate", "hit_rate", percent),
        figure("Lost to misses", "lost_cost", estimated(money), "Modelled."),
        figure("Cost", "cost", money),
    ]


def _seconds(row: Json) -> int:
    return (parse_time(row["last_call"], 0) - parse_time(row["first_call"], 0)) // 1_000_000
