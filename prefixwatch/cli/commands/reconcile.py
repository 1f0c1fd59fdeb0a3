from typing import Annotated, Any

import typer

from prefixwatch.cli.context import AsJson, Since, Until, connected
from prefixwatch.cli.terminal import Cell, print_json, print_table
from prefixwatch.core.bucket import TRUSTED_COVERAGE
from prefixwatch.core.display import money, number, percent

_HEADERS = (
    "Provider's\ninput",
    "Seen in\nrecords",
    "Computed\ncost",
    "Billed for\ntokens",
    "Difference",
    "Billed for\nother",
)


def command(
    since: Since = None,
    until: Until = None,
    daily: Annotated[bool, typer.Option("--daily", help="Show each UTC day.")] = False,
    as_json: AsJson = False,
) -> None:
    """Compare the provider's own tokens and charges with ours."""
    with connected() as api:
        answer = api.get("/v1/reconciliation", since=since, until=until)
    if as_json:
        print_json(answer)
    elif answer["days"]:
        print_table(("Provider", *_HEADERS), map(_cells, answer["days" if daily else "providers"]))
        print("\nThe difference is computed less billed, over the days that have both.")
        if any(row["unpriced_input"] for row in answer["providers"]):
            print("* Leaves out usage with no known price.")
    else:
        print("No usage reports here. Try `prefixwatch pull anthropic` or `pull openai`.")


def _cells(row: dict[str, Any]) -> list[Cell]:
    is_partial = 0 < (row["coverage"] or 0) < TRUSTED_COVERAGE
    return [
        " ".join(filter(None, (row["provider"], row["day"]))),
        number(row["provider_input"]),
        (percent(row["coverage"]), "red" if is_partial else ""),
        money(row["computed_cost"]) + ("*" if row["unpriced_input"] else ""),
        money(row["billed_cost"]),
        money(row["difference"]),
        money(row["billed_other"]),
    ]
