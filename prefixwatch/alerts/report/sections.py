"""The body of a report. A section with nothing to say is left out."""

from collections.abc import Iterator

from prefixwatch.alerts.report.outline import Bar, Item, Section
from prefixwatch.core.display import UNKNOWN, money, number, percent, plural
from prefixwatch.core.fix_wording import fix_sentences
from prefixwatch.core.usage import Json

REASONS = {"volume": "Volume", "model_mix": "Model mix", "caching": "Caching"}

_FIXES = 5
_SPLIT_ROWS = 50


def sections_of(report: Json) -> Iterator[Section]:
    for section in (_change, _movers, _findings, _fixes, _results, _split, _layers, _providers):
        yield from section(report)


def signed(dollars: float | None) -> str:
    return ("+" if dollars and dollars > 0 else "") + money(dollars)


def main_reason(change: Json) -> str:
    """The part that pushed furthest in the direction of the whole."""
    return max(REASONS, key=lambda reason: change[reason] * change["total"])


def _change(report: Json) -> Iterator[Section]:
    change = report["change"]
    if change and (largest := max(map(abs, change.values()))):
        names = REASONS | {"total": "In all"}
        yield Section(
            "Why spend changed",
            bars=[
                Bar(name, change[key] / largest, signed(change[key])) for key, name in names.items()
            ],
            note="Volume is more or fewer tokens. Model mix is their price. "
            "Caching is the discount on them.",
        )


def _movers(report: Json) -> Iterator[Section]:
    def cells(row: Json) -> list[str]:
        change, hit_rate = row["change"], percent(row["hit_rate"])
        if not row["previous_has_usage"]:
            reason = "New"
        elif not row["has_usage"]:
            reason = "Stopped"
        else:
            reason = REASONS[max(REASONS, key=lambda reason: abs(change[reason]))]
            hit_rate = f"{percent(row['previous_hit_rate'])} \N{RIGHTWARDS ARROW} {hit_rate}"
        return [row["template"], money(row["cost"]), signed(change["total"]), hit_rate, reason]

    if report["movers"]:
        headers = ("Template", "Spend", "Change", "Hit rate", "Mainly")
        yield Section("Templates that moved", headers=headers, rows=[*map(cells, report["movers"])])


def _findings(report: Json) -> Iterator[Section]:
    def item(finding: Json) -> Item:
        what = f"{finding['title']}: {finding['where']}."
        fix = finding["fix"].replace("`", "")  # A report is plain text.
        return Item(finding["template"], money(finding["lost_cost"]), [what, fix])

    if report["findings"]:
        note = "Each cost is modelled: what the missed tokens cost above the read rate."
        yield Section("Dearest findings", items=[*map(item, report["findings"])], note=note)
    elif report["has_usage"] and report["total"]["basis"] != "buckets":
        yield Section("Findings", lines=["No avoidable cache misses were found."])


def _fixes(report: Json) -> Iterator[Section]:
    items = [
        Item(result["template"], money(result["fix_saved"]), list(fix_sentences(result)))
        for result in report["fixes"][:_FIXES]
    ]
    if items:
        yield Section("What the fixes saved", items=items)


def _results(report: Json) -> Iterator[Section]:
    total, before = report["total"], (report["previous"] or {}).get("cost_per_success")
    if decided := total["tasks_succeeded"] + total["tasks_failed"]:
        line = f"{number(total['tasks_succeeded'])} of {plural(decided, 'task')} succeeded."
        if total["cost_per_success"] is not None:
            earlier = "" if before is None else f", against {money(before)} before"
            line = f"{money(total['cost_per_success'])}{earlier}. {line}"
        yield Section("Cost per successful task", lines=[line])


def _split(report: Json) -> Iterator[Section]:
    if not (report["split"] and report["split"]["rows"]):
        return
    name, found = report["split"]["by"].removeprefix("tag:"), report["split"]["rows"]
    spend, amounts = report["total"]["cost"], ("cost", "previous_cost", "saved")

    def cells(key: str, rows: list[Json]) -> list[str]:
        known = ([row[each] for row in rows if row[each] is not None] for each in amounts)
        cost, before, saved = (sum(values) if values else None for values in known)
        share = percent(cost / spend) if spend and cost is not None else UNKNOWN
        hit_rate = percent(rows[0]["hit_rate"] if len(rows) == 1 else None)
        return [key, money(cost), share, money(before), money(saved), hit_rate]

    rows = [cells(row["key"] or "(not set)", [row]) for row in found[:_SPLIT_ROWS]]
    if rest := found[_SPLIT_ROWS:]:
        rows.append(cells(f"({len(rest):,} more)", rest))
    headers = (name.capitalize(), "Spend", "Share", "Before", "Saved", "Hit rate")
    yield Section(f"Spend by {name}", headers=headers, rows=rows)


def _layers(report: Json) -> Iterator[Section]:
    if layers := report["response_cache"]:
        yield Section(
            "Response cache",
            headers=("Layer", "Answers", "Share of calls", "Saved"),
            rows=[
                (row["layer"], number(row["requests"]), percent(row["share"]), money(row["saved"]))
                for row in layers
            ],
            note="These calls never reached a provider, and are in none of the other figures.",
        )


def _providers(report: Json) -> Iterator[Section]:
    amounts = ("billed_cost", "billed_other", "computed_cost", "recorded_cost")
    if providers := report["providers"]:
        yield Section(
            "The provider's own cost",
            headers=("Provider", "Billed for tokens", "Other charges", "Computed", "Recorded"),
            rows=[(row["provider"], *(money(row[name]) for name in amounts)) for row in providers],
            note="Computed is the provider's token totals at our prices. Recorded is the calls "
            "that Prefixwatch saw. These are for UTC days, and the latest may not be billed yet.",
        )
