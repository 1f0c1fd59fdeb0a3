"""What a replay of a template's latest calls shows: gaps against the TTL, and other set-ups."""

from markupsafe import Markup

from prefixwatch.core.display import UNKNOWN, number, percent, plural
from prefixwatch.core.usage import Json
from prefixwatch.dashboard import cells
from prefixwatch.dashboard.markup import card, draw, note
from prefixwatch.dashboard.table import Column, Table, figure
from prefixwatch.dashboard.view import View
from prefixwatch.dashboard.wording import cents, estimated, sentence

_CALLS = 500
"""Fewer than `prefixwatch whatif` replays, so that the page is quick."""
_MEND_FIRST = "Each of these keeps the break in the prompt. Mend that first."
_TALLEST = 132


def draw_gaps(view: View) -> None:
    found = view.get("/v1/gaps", limit=_CALLS)
    buckets, ttls = found["buckets"], {ttl["seconds"]: ttl for ttl in found["ttls"]}
    most = max(bucket["requests"] for bucket in buckets)
    reusing = number(sum(bucket["requests"] for bucket in buckets))
    caption = f"How long a prefix lay idle. {reusing} of the latest {_replayed(found)} reused one."
    # The calls may use either TTL, so a gap between the two is not simply a miss.
    within = list(zip(("read", "wavering"), sorted(ttls), strict=False))
    legend = [(style, f"Within {ttls[ttl]['label']}") for style, ttl in within]
    legend = [*legend, ("loss", "Longer")] if most else []
    with card("Gaps between calls", caption, legend):
        if not most:
            note("No call reused the prefix of an earlier one.", "empty")
            return
        bars = [
            bucket
            | {
                "height": max(round(_TALLEST * bucket["requests"] / most), 2),
                "style": next((s for s, ttl in within if bucket["above_seconds"] < ttl), "loss"),
                "ttl": ttls.get(bucket["up_to_seconds"]),
            }
            for bucket in buckets
        ]
        draw("gaps", bars=bars)


def draw_whatif(view: View, is_broken: bool) -> None:
    for found in view.get("/v1/whatif", limit=_CALLS)["templates"]:
        rows = [row | {"name": sentence(row["name"])} for row in found["scenarios"]]
        columns = (
            Column("Set-up", "name", style="prose", cell=_scenario),
            figure("Hit rate", "hit_rate", estimated(percent)),
            figure("Input cost", "input_cost", estimated(cents)),
            figure("Saving", "saving", _saving),
        )
        caption = f"Modelled: the latest {_replayed(found)}, with the same text."
        with card("What if", caption) as top:
            Table(view, "whatif", rows, size=6, sorts=False).draw(columns, top)
            if notes := [_MEND_FIRST] * is_broken + found["notes"]:
                note(" ".join(notes))


def _replayed(found: Json) -> str:
    return plural(found["window"]["requests"], "call")


def _scenario(row: Json) -> str:
    badge = cells.pill("Recommended", "good") if row["recommended"] else ""
    return Markup("{} {}").format(row["name"], badge)


def _saving(dollars: float | None) -> str:
    if dollars is None:
        return UNKNOWN
    return cells.tinted(estimated(cents)(dollars), "good" if dollars > 0 else "quiet")
