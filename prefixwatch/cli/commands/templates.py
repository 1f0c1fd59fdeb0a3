import typer

from prefixwatch.cli.context import AsJson, connected
from prefixwatch.cli.terminal import moment, note, print_json, print_table
from prefixwatch.core.display import number

command = typer.Typer(help="List, rename and merge templates.")


@command.callback(invoke_without_command=True)
def default(context: typer.Context, as_json: AsJson = False) -> None:
    if context.invoked_subcommand is None:
        list_(as_json)


@command.command("list")
def list_(as_json: AsJson = False) -> None:
    """Show every template, busiest first."""
    with connected() as api:
        answer = api.get("/v1/templates")
    if as_json:
        print_json(answer)
    elif answer["templates"]:
        rows = (
            [
                each["name"],
                "detected" if each["detected"] else "label",
                number(each["requests"]),
                moment(each["last_seen"]),
                ", ".join(each["includes"]),
            ]
            for each in answer["templates"]
        )
        print_table(("Template", "From", "Requests", "Last seen", "Includes"), rows)
    else:
        print("No records yet.")


@command.command()
def rename(template: str, name: str) -> None:
    """Give a template another name, for its past calls too."""
    with connected() as api:
        api.post("/v1/templates/rename", {"template": template, "name": name})
    note("Renamed.")


@command.command()
def merge(template: str, into: str) -> None:
    """Make a template part of another. Renaming it takes it out again."""
    with connected() as api:
        api.post("/v1/templates/merge", {"template": template, "into": into})
    note("Merged.")
