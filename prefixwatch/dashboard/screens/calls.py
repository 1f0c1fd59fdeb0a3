"""One task or conversation, call by call."""

from collections.abc import Sequence

from prefixwatch.core.causes import TITLES
from prefixwatch.core.display import UNKNOWN, money, number, percent, plural
from prefixwatch.core.usage import Json
from prefixwatch.dashboard import api, cells
from prefixwatch.dashboard.charts import input_of
from prefixwatch.dashboard.frame import heading
from prefixwatch.dashboard.markup import card, draw, note
from prefixwatch.dashboard.table import Column, Table, figure
from prefixwatch.dashboard.tiles import HIT_RATE, SPEND, Tile, draw_tiles
from prefixwatch.dashboard.view import View
from prefixwatch.dashboard.wording import DOT, compact, estimated

_INPUT = (
    ("read", "Cache read", "cache_read"),
    ("write", "Cache write", "cache_write"),
    ("uncached", "Uncached", "uncached"),
)


def draw_calls(view: View, kind: str, name: str) -> None:
    answer = api.get("/v1/calls", **{kind: name})
    calls = answer["calls"]
    began = f"{DOT}began {view.moment(calls[0]['time'])}" if calls else ""
    with heading(view, name, f"{kind.capitalize()}{began}{DOT}{view.zone_name}"):
        draw("note", text="", kind="back", link=(f"All {kind}s", view.link("tasks", dearest=kind)))
    if not calls:
        note(f"No call belongs to this {kind}.", "empty")
        return
    if answer["has_more"]:
        note(f"These are its first {number(len(calls))} calls.", "news")
    _draw_totals(calls)
    rows = [call | {"step": n, "verdict": _verdict(call)} for n, call in enumerate(calls, 1)]
    widest = max(map(input_of, calls)) or 1

    def tokens(call: Json) -> str:
        return cells.meter((colour, (call[field] or 0) / widest) for colour, _, field in _INPUT)

    def verdict(call: Json) -> str:
        return cells.tinted(call["verdict"], "bad" if call["cause"] else "quiet")

    def template(name: str) -> str:
        return cells.name(name, view.link("template", template=name))

    def clock(time: str) -> str:
        is_first_day = view.day(time) == view.day(calls[0]["time"])
        return f"{view.local(time):%H:%M:%S}" if is_first_day else view.moment(time)

    columns = (
        figure("Step", "step", number),
        Column("Time", "time", clock),
        Column("Template", "template", template, "narrow"),
        Column("Input", None, cell=tokens),
        *(figure(label, field, number) for _, label, field in _INPUT),
        figure("Output", "output", number),
        figure("Cost", "cost", money),
        Column("Verdict", "verdict", style="prose", cell=verdict),
    )
    with card("Calls", legend=[(colour, label) for colour, label, _ in _INPUT]) as top:
        Table(view, "calls", rows, size=50).draw(columns, top)


def _draw_totals(calls: Sequence[Json]) -> None:
    def summed(field: str, among: Sequence[Json] = calls) -> float | None:
        known = [call[field] for call in among if call[field] is not None]
        return sum(known) if known else None

    reported = sum(input_of(call) for call in calls if call["cache_read"] is not None)
    missed = [call for call in calls if call["cause"]]
    lost = summed("lost_cost", [call for call in calls if call["judged"] or call["cause"]])
    unpriced = sum(call["cost"] is None for call in calls)
    left_out = f"Leaves out {plural(unpriced, 'request')} with no known price" if unpriced else ""
    draw_tiles(
        [
            Tile("Cost", money(summed("cost")), left_out, SPEND.meaning),
            Tile("Calls", number(len(calls)), f"{compact(sum(map(input_of, calls)))} input tokens"),
            Tile(
                "Hit rate",
                percent((summed("cache_read") or 0) / reported) if reported else UNKNOWN,
                meaning=HIT_RATE.meaning,
            ),
            Tile("Lost to misses", estimated(money)(lost), f"In {len(missed):,} of the calls"),
        ]
    )


def _verdict(call: Json) -> str:
    if call["cause"]:
        where = f": {call['where']}" if call["where"] else ""
        return f"{TITLES[call['cause']]}{where}. Missed {compact(call['lost_tokens'])} tokens."
    if call["cache_read"] is None:
        return "Cache reads not reported"
    if call["cache_read"]:
        return "Hit; its write went unread" if call["wasted_write_tokens"] else "Hit"
    if call["cache_write"]:
        return "Wrote; never read" if call["wasted_write_tokens"] else "Wrote the cache"
    return "Nothing to reuse" if call["judged"] else "Not cached"
