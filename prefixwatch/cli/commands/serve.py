import os
from pathlib import Path
from typing import Annotated

import typer

from prefixwatch.cli.context import Port, explained
from prefixwatch.cli.terminal import note


def command(
    host: Annotated[
        str, typer.Option(help="The address to listen on. Any but loopback needs tokens.")
    ] = "127.0.0.1",
    port: Port = 8640,
    dashboard: Annotated[bool, typer.Option(help="Serve the dashboard too.")] = True,
    follow: Annotated[
        list[Path] | None,
        typer.Option(metavar="FOLDER", help="Keep importing the transcripts or logs in it."),
    ] = None,
) -> None:
    """Run the API, the alerts and the dashboard."""
    from prefixwatch.service.server import serve
    from prefixwatch.service.settings import load_settings

    def announce(url: str) -> None:
        note(f"Prefixwatch is listening on {url}")
        if host in ("0.0.0.0", "::"):
            note(
                "It listens on this machine's other addresses too, and every caller needs a token."
            )
        if dashboard:
            note(f"Dashboard: {url}/dashboard/")

    if follow:
        os.environ["PREFIXWATCH_FOLLOW"] = os.pathsep.join(map(str, follow))
    with explained():
        serve(load_settings(), host, port, dashboard=dashboard, on_ready=announce)
