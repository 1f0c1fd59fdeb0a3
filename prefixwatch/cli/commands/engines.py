from typing import Any

from prefixwatch.cli.context import AsJson, Since, Until, connected
from prefixwatch.cli.terminal import Cell, note, print_json, print_table
from prefixwatch.core.display import number, percent, printable

_HEADERS = ("Replica", "Engine", "Prompt\ntokens", "Hit\nrate", "Since its\nstart", "Restarts")


def command(since: Since = None, until: Until = None, as_json: AsJson = False) -> None:
    """Show the hit rate of each self-hosted replica, worst first."""
    with connected() as api:
        answer = api.get("/v1/engines", since=since, until=until)
        polls = api.get("/v1/polls")["polls"]
    for poll in polls:
        if poll["error"] and poll["name"].startswith("engine "):
            note(printable(f"Warning: {poll['name']} {poll['error']}"))
    if as_json:
        print_json(answer)
    elif answer["replicas"]:
        total = answer["total"]
        sums = ("Total", "", number(total["input"]), percent(total["hit_rate"]), "", "")
        print_table(_HEADERS, map(_cells, answer["replicas"]), sums)
    else:
        print("No samples here. List `engines` in prefixwatch.toml, and run `prefixwatch serve`.")


def _cells(row: dict[str, Any]) -> list[Cell]:
    return [
        f"{row['replica']} {row['model']}".strip(),
        row["engine"],
        number(row["input"]),
        percent(row["hit_rate"]),
        percent(row["hit_rate_since_start"]),
        number(row["restarts"]),
    ]
