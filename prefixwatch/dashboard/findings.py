"""Findings: in brief for the overview, and with their fixes for a template."""

from collections.abc import Sequence

import streamlit as st

from prefixwatch.core.display import plural
from prefixwatch.core.fix_wording import fix_sentences
from prefixwatch.core.usage import Json
from prefixwatch.dashboard import cells
from prefixwatch.dashboard.markup import card, draw, note
from prefixwatch.dashboard.table import Column, Table, figure
from prefixwatch.dashboard.view import View
from prefixwatch.dashboard.wording import ABOUT, DOT, cents, compact, estimated

_SHOWN = 3
_SUSPECT_BEGINNING = 50
"""An onset in the first fiftieth of the period may only be where the period begins."""


def draw_dearest(view: View, total: Json) -> None:
    # What has stopped needs no fix, however dear it was.
    found = sorted(view.get("/v1/findings")["findings"], key=lambda each: not each["ongoing"])
    caption = ""
    if found and (recoverable := total["recoverable_cost"]):
        caption = (
            f"{plural(len(found), 'finding')}. Fixed, this period would have cost "
            f"{ABOUT}{cents(recoverable)} less."
        )
    with card("Fix first", caption):
        if found:
            draw("findings", findings=[_worded(view, finding) for finding in found[:_SHOWN]])
        else:
            _draw_none(total)


def draw_causes(view: View, found: Sequence[Json], total: Json) -> None:
    missing = [finding for finding in found if finding["lost_tokens"]]
    most = max((finding["lost_tokens"] for finding in missing), default=1)

    def missed(tokens: int) -> str:
        return cells.meter([("loss", tokens / most)], compact(tokens))

    columns = (
        Column("Cause", "title", str, "prose"),
        Column("Tokens", "lost_tokens", missed),
        figure("Cost", "lost_cost", estimated(cents)),
    )
    with card("Missed tokens by cause") as top:
        if missing:
            Table(view, "causes", missing, size=5, sorts=False).draw(columns, top)
        elif found:
            note("None were missed.", "empty")
        else:
            _draw_none(total)


def draw_fixes(view: View, found: Sequence[Json]) -> None:
    if not found:
        return
    with card("How to fix it"):
        for finding in found:
            draw("fix", finding=_worded(view, finding))
            if finding["client_fix"]:
                st.code(finding["client_fix"], "python")


def draw_results(results: Sequence[Json]) -> None:
    for result in results:
        with card("Before and after the fix"):
            note(" ".join(fix_sentences(result)), "result")


def _draw_none(total: Json) -> None:
    if total["basis"] == "buckets":
        note("Unavailable: a provider's totals show no causes. The hooks do.", "empty")
    elif total["prefix_stability"] is None:
        note("Nothing found. Counts alone show few causes; the hooks show them all.", "empty")
    else:
        note("Nothing to fix in this period.", "empty")


def _worded(view: View, finding: Json) -> Json:
    cost, weekly = finding["lost_cost"], finding["cost_per_week"]
    facts = [_onset(view, finding)]
    facts += [f"{ABOUT}{cents(weekly)} a week"] if weekly else []
    tokens = f"{compact(finding['lost_tokens'])} tokens"
    return finding | {
        "link": view.link("template", template=finding["template"]),
        "worth": tokens if cost is None else estimated(cents)(cost),
        "onset": DOT.join(facts),
    }


def _onset(view: View, finding: Json) -> str:
    period = view.period
    if not finding["ongoing"]:
        return f"Stopped {view.moment(finding['last_seen'])}"
    if view.now - view.age(finding["since"]) < period.since + period.length // _SUSPECT_BEGINNING:
        return "Throughout this period"
    release = f" (release {finding['release']})" if finding["release"] else ""
    return f"Since {view.moment(finding['since'])}{release}"
