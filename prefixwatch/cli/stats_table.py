"""Shows the answer of `/v1/stats` as a table."""

from typing import Any

from prefixwatch.cli.terminal import Cell, print_table
from prefixwatch.core.bucket import is_poorly_covered
from prefixwatch.core.display import UNKNOWN, money, number, percent, plural, printable
from prefixwatch.core.fix_wording import fix_sentences

_HEADERS = (
    "Requests",
    "Hit\nrate",
    "Cost",
    "Wasted\nwrites",
    "Stable\nprefix",
    "Stable\nstatic",
    "Input\n$/1M",
    "Cost per\nsuccess",
)


def print_stats(stats: dict[str, Any], by: str) -> None:
    total, rows = stats["total"], stats["rows"]
    print_table(
        (by.removeprefix("tag:").capitalize(), *_HEADERS),
        (_cells(row["key"] or "(none)", row) for row in rows),
        _cells("Total", total),
    )
    print()
    if total["saved"] is not None:
        verb = "saved" if total["saved"] >= 0 else "added"
        print(f"Caching {verb} {money(abs(total['saved']))}, net of write premiums.")
    for layer in stats["response_cache"]:
        print(
            f"The response cache's {layer['layer']} layer answered {percent(layer['share'])} of "
            f"calls ({number(layer['requests'])} more) and saved {money(layer['saved'])}."
        )
    if total["wasted_estimated"]:
        print("~ Estimated from token counts, since these records have no fingerprint.")
    if total["unpriced_requests"] or total["unpriced_input"]:
        unpriced = plural(total["unpriced_requests"], "request")
        if total["basis"] != "records":
            unpriced = plural(total["unpriced_input"], "input token")
        print(f"* Leaves out {unpriced} with no known price. Add [[prices]] to prefixwatch.toml.")
    if total["basis"] != "records":
        print("+ From the provider's totals. Wasted writes, stability and tasks need the hooks.")
    if total["coverage"] is not None:
        print(f"Records cover {percent(total['coverage'])} of the provider's input tokens.")
        if is_poorly_covered(total["coverage"]):
            print("So cost is too low, and waste is an upper bound.", end=" ")
            whole = stats["polled"] and stats["polled"]["cost"]
            print(f"The provider's own totals come to {money(whole)}." if whole else "")
    print_fix_results(stats["fixes"])


def print_fix_results(results: list[dict[str, Any]]) -> None:
    if results:
        print()
    for result in results:
        print(printable(f"Fixed {result['template']}: {' '.join(fix_sentences(result))}"))


def _cells(name: str, row: dict[str, Any]) -> list[Cell]:
    wasted = money(row["wasted_write_cost"])
    return [
        name if row["basis"] == "records" else f"{name} +",
        number(row["requests"]),
        _share(row["hit_rate"], target=0.80),
        money(row["cost"]) + ("*" if row["unpriced_requests"] or row["unpriced_input"] else ""),
        "~" + wasted if row["wasted_estimated"] and wasted != UNKNOWN else wasted,
        _share(row["prefix_stability"], target=0.95),
        _share(row["static_stability"], target=0.95),
        money(row["effective_per_million"]),
        money(row["cost_per_success"]),
    ]


def _share(value: float | None, target: float) -> Cell:
    return percent(value), "red" if value is not None and value < target else ""
