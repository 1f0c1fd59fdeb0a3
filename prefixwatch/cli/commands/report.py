import sys
from enum import StrEnum, auto
from typing import Annotated

import typer

from prefixwatch.cli.context import Template, connected
from prefixwatch.cli.terminal import print_json
from prefixwatch.core.display import printable


class Format(StrEnum):
    MARKDOWN = auto()
    HTML = auto()
    JSON = auto()


def command(
    week: Annotated[
        str | None, typer.Option(metavar="WEEK", help="2026-W37, this, or last (the default).")
    ] = None,
    month: Annotated[
        str | None, typer.Option(metavar="MONTH", help="2026-09, this or last.")
    ] = None,
    format: Annotated[Format, typer.Option(help="How to write it.")] = Format.MARKDOWN,
    split: Annotated[
        str | None, typer.Option(metavar="TAG", help="Split spend by a tag, such as team.")
    ] = None,
    template: Template = None,
    timezone: Annotated[str | None, typer.Option(metavar="ZONE", help="Where days begin.")] = None,
    send: Annotated[bool, typer.Option("--send", help="Send it to the report channels.")] = False,
) -> None:
    """Write the cost report of a week or a month."""
    given = {"week": week, "month": month, "split": split, "template": template}
    params = {name: value for name, value in (given | {"timezone": timezone}).items() if value}
    with connected() as api:
        if send:
            deliveries = api.request("POST", "/v1/report/send", params=params).json()["deliveries"]
            for each in deliveries:
                why = f" ({each['error']})" if each["error"] else ""
                print(printable(f"{each['channel']}: {each['state']}{why}"))
            raise typer.Exit(any(each["state"] != "sent" for each in deliveries))
        if format is Format.JSON:
            print_json(api.get("/v1/report", **params))
        else:
            reply = api.request("GET", "/v1/report", params=params | {"format": format.value})
            sys.stdout.buffer.write(reply.content)
