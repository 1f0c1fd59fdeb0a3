"""A template's latest prompt to scale: what changes, where the markers are, where it breaks."""

from itertools import groupby

from prefixwatch.core.display import number, percent, plural
from prefixwatch.core.usage import Json
from prefixwatch.dashboard.markup import card, draw, note

_TITLES = {"tool": "Tools", "system": "System", "message": "Messages"}
_RARELY, _MOSTLY = 0.01, 0.5
_MOST_PARTS = 150
"""In one section. More would be thinner than a pixel, so neighbours are drawn as one."""
_MARKER = ("flag", "Cache marker")
_LEGEND = (
    ("read", "Stable"),
    ("wavering", "Changes at times"),
    ("loss", "Changes in most calls"),
    ("fresh", "New turns"),
    _MARKER,
)


def draw_prompt_map(found: Json) -> None:
    if not found["parts"]:
        with card("Map of the prompt"):
            note("Unavailable: it takes fingerprints, which the hooks send.", "empty")
            return
    cut = found["break"]
    legend = [*_LEGEND, *([("hatched", "Behind the break")] if cut else [])]
    caption = f"The latest call, against {plural(found['compared'], 'call')} before it."
    if not found["compared"]:
        legend, caption = [_MARKER], "The latest call, with no other to compare it with."
    if found["tokens"] < found["min_tokens"]:
        caption += f" It is under the {number(found['min_tokens'])} tokens that can be cached."
    parts = [_part(found, index) for index in range(len(found["parts"]))]
    sections = []
    for kind, group in groupby(parts, lambda part: part["kind"]):
        own = _thinned(list(group))
        tokens = sum(part["tokens"] for part in own)
        sections.append({"title": _TITLES[kind], "tokens": tokens, "parts": own})
    with card("Map of the prompt", caption, legend):
        draw("prompt_map", sections=sections)


def _part(found: Json, index: int) -> Json:
    part, cut = found["parts"][index], found["break"]
    changing, count = part.get("changing_lines", ()), part.get("lines") or 1
    lines = [
        {
            "style": _style(line["changes"]),
            "left": f"{(line['line'] - 1) / count:.2%}",
            "width": f"{1 / count:.2%}",
            "tip": f"Line {line['line']} changes in {percent(line['changes'])} of calls",
        }
        for line in changing
    ]
    style = "read" if lines else _style(part["changes"])
    if part["part"] == "message":
        style = "read" if part["changes"] is not None and part["changes"] < _MOSTLY else "fresh"
    tip = f"{part['name']}: about {number(part['tokens'])} tokens"
    if part["changes"] is not None:
        tip += f", changes in {percent(part['changes'])} of calls"
    drawn = {
        "kind": part["part"],
        "tokens": part["tokens"],
        "style": style,
        "lines": lines,
        "is_past": bool(cut) and index >= cut["part"],
        "marker": part["marker"] and "Cache marker" + ", long TTL" * part["marker"]["long"],
        "tip": tip,
        "cut": None,
    }
    if cut and index == cut["part"]:
        within = ((cut["line"] or 1) - 1) / count
        before = sum(each["tokens"] for each in found["parts"][:index]) + within * part["tokens"]
        drawn["cut"] = {
            "label": f"Breaks at {cut['where']}",
            "left": f"{within:.2%}",
            "is_late": before > found["tokens"] / 2,
        }
    return drawn


def _style(changes: float | None) -> str:
    if changes is None:
        return "fresh"
    if changes < _RARELY:
        return "read"
    return "wavering" if changes < _MOSTLY else "loss"


def _thinned(parts: list[Json]) -> list[Json]:
    if len(parts) <= _MOST_PARTS:
        return parts
    kept = [parts[0]]
    for part in parts[1:]:
        last = kept[-1]
        if last["style"] == part["style"] and not (last["marker"] or last["cut"] or part["cut"]):
            tokens = last["tokens"] + part["tokens"]
            kept[-1] = part | {"tokens": tokens, "tip": f"Several parts: {number(tokens)} tokens"}
        else:
            kept.append(part)
    return kept
