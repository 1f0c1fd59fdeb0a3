from typing import Annotated

import typer

from prefixwatch.cli.alert_lines import print_alerts, print_delivery_state, print_silence
from prefixwatch.cli.context import AsJson, Since, Template, Until, connected
from prefixwatch.cli.terminal import fail, note, print_json
from prefixwatch.core.display import printable

command = typer.Typer(help="List, replay, test and silence alerts.")


@command.callback(invoke_without_command=True)
def default(
    context: typer.Context,
    since: Since = None,
    until: Until = None,
    template: Template = None,
    as_json: AsJson = False,
) -> None:
    if context.invoked_subcommand is None:
        list_(since, until, template, as_json)
    elif since or until or template or as_json:
        fail(f"put the options after `{context.invoked_subcommand}`")


@command.command("list")
def list_(
    since: Since = None, until: Until = None, template: Template = None, as_json: AsJson = False
) -> None:
    """Show firing and past alerts, silences, and the health of each channel."""
    with connected() as api:
        answer = api.get("/v1/alerts", since=since, until=until, template=template)
    if as_json:
        print_json(answer)
        return
    if answer["alerts"]:
        print_alerts(answer["alerts"])
    else:
        print("No alerts. `prefixwatch serve` raises them; `alerts replay` judges stored history.")
    print()
    print_delivery_state(answer["silences"], answer["channels"])


@command.command()
def replay(
    since: Since = None, until: Until = None, template: Template = None, as_json: AsJson = False
) -> None:
    """Run the rules over stored history. Nothing is sent."""
    with connected() as api:
        answer = api.get("/v1/alerts/replay", since=since, until=until, template=template)
    if as_json:
        print_json(answer)
    elif answer["alerts"]:
        print_alerts(answer["alerts"])
    else:
        print("No alert would have fired.")


@command.command()
def test(
    channel: Annotated[str | None, typer.Argument(help="Only this channel.")] = None,
    as_json: AsJson = False,
) -> None:
    """Send a test message to each channel. Exits with 1 if any fails."""
    with connected() as api:
        answer = api.post("/v1/alerts/test", {"channel": channel})
    if as_json:
        print_json(answer)
    else:
        for result in answer["results"]:
            outcome = f"failed: {result['error']}" if result["error"] else "sent"
            print(printable(f"{result['channel']}: {outcome}"))
    if any(result["error"] for result in answer["results"]):
        raise typer.Exit(1)


@command.command()
def silence(
    template: Annotated[
        str | None, typer.Argument(help="A name, or a pattern such as 'batch-*'. All by default.")
    ] = None,
    duration: Annotated[str, typer.Option("--for", metavar="TIME", help="30m, 12h, 7d.")] = "1h",
    rule: Annotated[str | None, typer.Option(metavar="NAME", help="Only this rule.")] = None,
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help="For your team.")] = None,
    end: Annotated[int | None, typer.Option(metavar="ID", help="End this silence now.")] = None,
    named: Annotated[str | None, typer.Option("--template", hidden=True)] = None,
    as_json: AsJson = False,
) -> None:
    """Hold back messages for a time. What still fires afterwards is sent then."""
    with connected() as api:
        if end is not None:
            api.request("DELETE", f"/v1/alerts/silences/{end}")
            note(f"Ended silence {end}.")
            return
        chosen = named if template is None else template
        wanted = {"duration": duration, "template": chosen, "rule": rule, "reason": reason}
        made = api.post("/v1/alerts/silences", wanted)
    (print_json if as_json else print_silence)(made)
