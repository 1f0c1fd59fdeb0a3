"""The head and the foot of a report: its summary, its main figures and their caveats."""

from collections.abc import Iterator

from prefixwatch.alerts.report.outline import Outline, Tile, Tone
from prefixwatch.alerts.report.sections import REASONS, main_reason, sections_of, signed
from prefixwatch.core.bucket import is_poorly_covered
from prefixwatch.core.display import money, percent
from prefixwatch.core.usage import Json

# A rise is good (1), bad (-1) or neither: spend can rise because the product is used more.
_TILES = (
    ("cost", "Spend", 0),
    ("saved", "Saved by caching", 1),
    ("wasted_write_cost", "Wasted writes", -1),
    ("hit_rate", "Hit rate", 1),
)
_LEVEL = 0.005


def outline_of(report: Json) -> Outline:
    period, total = report["period"], report["total"]
    label = period["label"] + ("" if period["complete"] else ", so far")
    filters = [f"{name.removeprefix('tag:')} {value}" for name, value in report["filters"].items()]
    spend = f": {money(total['cost'])}" if total["cost"] else ""
    is_used = report["has_usage"]
    return Outline(
        title=f"{period['length'].capitalize()}ly LLM cost report",
        dates=" \N{MIDDLE DOT} ".join([label, period["timezone"], *filters]),
        subject=f"LLM spend, {label}{spend}",
        summary=" ".join(_summary(report)),
        tiles=[_tile(report, *each) for each in _TILES] if is_used else [],
        sections=list(sections_of(report)),
        notes=list(_notes(report)) if is_used else [],
    )


def _summary(report: Json) -> Iterator[str]:
    total, change, length = report["total"], report["change"], report["period"]["length"]
    if not report["has_usage"]:
        yield f"No calls to a provider were recorded in this {length}."
        return
    if total["cost"] is None:
        yield "Spend is unknown, since none of the models has a known price."
        return
    before = f"the {length} before"
    before = before if report["period"]["complete"] else f"the same part of {before}"
    spend = f"Spend was {money(total['cost'])}"
    if not change or not report["previous"]["cost"]:
        yield f"{spend}. There is no spend in {before} to compare it with."
    elif abs(share := change["total"] / report["previous"]["cost"]) < _LEVEL:
        yield f"{spend}, level with {before}."
    else:
        reason = main_reason(change)
        yield (
            f"{spend}, {'up' if share > 0 else 'down'} {abs(share):,.0%} on {before}. "
            f"The largest part of that is {REASONS[reason].lower()} ({signed(change[reason])})."
        )
    if is_poorly_covered(total["coverage"]):
        yield (
            f"That is too low: the recorded calls are only {percent(total['coverage'])} of the "
            "provider's input, whose cost is given below."
        )
    if report["findings"] and (dearest := report["findings"][0])["lost_cost"]:
        yield (f"The dearest fault, in {dearest['template']}, cost {money(dearest['lost_cost'])}.")


def _tile(report: Json, key: str, name: str, direction: int) -> Tile:
    now, before = report["total"][key], (report["previous"] or {}).get(key)
    shown = percent if key == "hit_rate" else money
    if now is None or before is None:
        return Tile(name, shown(now), "", "")
    if shown(now) == shown(before):
        return Tile(name, shown(now), "unchanged", "")
    tone: Tone = ""
    if direction and abs(now - before) > _LEVEL * abs(before):
        tone = "good" if (now - before) * direction > 0 else "bad"
    return Tile(name, shown(now), f"{'up' if now > before else 'down'} from {shown(before)}", tone)


def _notes(report: Json) -> Iterator[str]:
    total, share = report["total"], report["unpriced_share"]
    yield "Spend is computed from list prices or your own rates, and is not an invoice."
    if share:
        shown = percent(share) if share >= 0.001 else "Under 0.1%"
        yield f"{shown} of the input is unpriced, and is left out of all amounts."
    else:
        yield "No input is unpriced."
    yield "Saved by caching is the provider's discount, net of write premiums."
    if total["basis"] != "records":
        which = (
            "These figures are" if total["basis"] == "buckets" else "Some usage is known only as"
        )
        yield f"{which} the provider's totals, which show neither wasted writes nor causes."
    if is_poorly_covered(total["coverage"]):
        yield "Wasted writes are an upper bound, since unrecorded calls may have read them."
    if total["wasted_estimated"]:
        yield "Wasted writes are partly estimated from token counts."
