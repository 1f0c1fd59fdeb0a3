from typing import Annotated, Literal
from urllib.parse import quote

import typer

from prefixwatch.cli.context import AsJson, connected
from prefixwatch.cli.terminal import note, print_json, print_table

command = typer.Typer(help="Create, list and revoke access tokens.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="Who or what uses it, such as support-app.")]


@command.command()
def create(
    name: Name,
    scope: Annotated[
        Literal["ingest", "read", "admin"],
        typer.Option(help="ingest sends records, read sees them, admin does everything."),
    ],
) -> None:
    """Print a new token."""
    with connected() as api:
        created = api.post("/v1/tokens", {"name": name, "scope": scope})
    note(f"Created the {scope} token {name}. Only its hash is stored, so copy it now:")
    print(created["token"])


@command.command("list")
def list_(as_json: AsJson = False) -> None:
    """Show the names and scopes of the tokens."""
    with connected() as api:
        answer = api.get("/v1/tokens")
    if as_json:
        print_json(answer)
    elif tokens := answer["tokens"]:
        rows = ((t["name"], t["scope"], (t["created"] or "a setting")[:10]) for t in tokens)
        print_table(("Name", "Scope", "Created"), rows)
    else:
        note("There are no tokens. Make one with: prefixwatch tokens create NAME --scope read")


@command.command()
def revoke(name: Name) -> None:
    """End a token, and sign out whoever used it."""
    with connected() as api:
        api.request("DELETE", f"/v1/tokens/{quote(name, safe='')}")
    print(f"Revoked {name}.")
