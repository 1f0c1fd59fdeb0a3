"""Prints findings."""

from typing import Any

from prefixwatch.cli.stats_table import print_fix_results
from prefixwatch.cli.terminal import moment, print_line
from prefixwatch.core.display import money, percent, plural


def print_findings(answer: dict[str, Any], stats: dict[str, Any]) -> None:
    rates = {row["key"]: row for row in stats["rows"]}
    for rank, finding in enumerate(answer["findings"], 1):
        print_line(
            f"{rank}. ",
            (finding["template"], "bold"),
            f": {finding['title']}",
            (f"  ({finding['cause']})", "dim"),
        )
        for label, text in _facts(finding, rates.get(finding["template"])):
            print_line((f"{label:<8}", "dim"), text, indent=3)
        print()
    if not rates:
        print("No records match.")
    elif stats["total"]["basis"] == "buckets":
        print("A provider's totals show no causes. The hooks do: see `prefixwatch.watch`.")
    else:
        if not answer["findings"]:
            print("No findings.")
        if stats["total"]["prefix_stability"] is None:
            print("Counts alone show few causes. The hooks show them all.")
    print_fix_results(answer["fixes"])


def _facts(finding: dict[str, Any], rates: dict[str, Any] | None) -> list[tuple[str, str]]:
    when = f"since {moment(finding['since'])}"
    when += f" (release {finding['release']})" if finding["release"] else ""
    when += "" if finding["ongoing"] else f", until {moment(finding['last_seen'])}"
    cost = f"{money(finding['lost_cost'])} over {plural(finding['requests'], 'request')}"
    if finding["cost_per_week"]:
        cost += f", or about {money(finding['cost_per_week'])} a week"
    facts = [("Where", finding["where"]), ("When", when), ("Cost", cost)]
    if rates:
        now, best, even = (
            percent(rates[f"{kind}hit_rate"]) for kind in ("", "reachable_", "break_even_")
        )
        facts.append(("Hits", f"{now}; {best} is reachable (modelled), and {even} breaks even"))
    facts.append(("Fix", finding["fix"]))
    return facts + [("Or", finding["client_fix"])] * bool(finding["client_fix"])
