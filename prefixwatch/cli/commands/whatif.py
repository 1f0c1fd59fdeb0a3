from typing import Annotated, Any

import typer

from prefixwatch.cli.context import AsJson, Since, Template, Until, connected
from prefixwatch.cli.terminal import Cell, print_json, print_table
from prefixwatch.core.display import money, number, percent, plural, printable

_SHOWN = 5


def command(
    since: Since = None,
    until: Until = None,
    template: Template = None,
    ttl: Annotated[
        list[str] | None,
        typer.Option(metavar="LENGTH", help="Also try this TTL, such as 20m or forever."),
    ] = None,
    keep_alive: Annotated[
        list[str] | None,
        typer.Option(metavar="LENGTH", help="Keep idle prefixes alive this long [15m and 1h]."),
    ] = None,
    limit: Annotated[
        int, typer.Option(min=1, max=200_000, help="Replay this many of a template's latest calls.")
    ] = 20_000,
    top: Annotated[int, typer.Option(min=1, help="Only this many of the dearest templates.")] = 20,
    as_json: AsJson = False,
) -> None:
    """Find the cheapest TTL and markers, by replaying your calls."""
    with connected() as api:
        answer = api.get(
            "/v1/whatif",
            since=since,
            until=until,
            template=template,
            ttl=ttl,
            keep_alive=keep_alive,
            limit=limit,
            top=top,
        )
    if as_json:
        print_json(answer)
        return
    for row in answer["templates"]:
        _print_template(row, in_full=template is not None)
    if not answer["templates"]:
        print("No records match." if since or until or template else "No records to replay.")
        return
    if left_out := answer["templates_left_out"]:
        print(f"{plural(left_out, 'cheaper template')} left out: see --top and --template.")
    print("All but the reported figures are modelled. Costs are for input, over the calls shown.")


def _print_template(row: dict[str, Any], in_full: bool) -> None:
    window = row["window"]
    calls = plural(window["selected_requests"], "request")
    if window["requests"] < window["selected_requests"]:
        calls = f"the latest {number(window['requests'])} of {calls}"
    since, until = (window[end][:16].replace("T", " ") for end in ("since", "until"))
    print(f"{printable(row['template'])}: {calls}, {since} to {until} UTC\n")
    shown = [
        scenario
        for rank, scenario in enumerate(row["scenarios"])
        if in_full or rank < _SHOWN or scenario["recommended"] or _is_always_shown(scenario)
    ]
    reported = row["reported"]
    print_table(
        ("Scenario", "Hit rate", "Cost", "Saving"),
        map(_cells, shown),
        ("Reported", percent(reported["hit_rate"]), money(reported["input_cost"]), ""),
    )
    print()
    if row["saving"]:
        print(f"Recommended: {row['recommended']}. It saves {money(row['saving'])}.")
    elif row["recommended"]:
        print("Recommended: no change of TTL or markers.")
    print(*row["notes"], "", sep="\n")


def _is_always_shown(scenario: dict[str, Any]) -> bool:
    return scenario["ttl"] is None or not scenario["offered"]


def _cells(scenario: dict[str, Any]) -> list[Cell]:
    name = scenario["name"] + ("" if scenario["offered"] else " (hypothetical)")
    saving = "" if scenario["saving"] == 0 else money(scenario["saving"])
    texts = (name, percent(scenario["hit_rate"]), money(scenario["input_cost"]), saving)
    return [(text, "green" if scenario["recommended"] else "") for text in texts]
