from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from prefixwatch.cli.context import Port, explained
from prefixwatch.cli.stats_table import print_stats
from prefixwatch.cli.terminal import note


def command(
    serve: Annotated[bool, typer.Option(help="Serve the dashboard afterwards.")] = True,
    port: Port = 8640,
) -> None:
    """See it work on two simulated weeks, with no key or network."""
    from prefixwatch.core.clock import to_datetime, wall_clock
    from prefixwatch.demo.story import deploy_time, load_story
    from prefixwatch.service import server
    from prefixwatch.service.connection import connect
    from prefixwatch.service.settings import Settings

    with explained(), TemporaryDirectory(prefix="prefixwatch-demo-") as folder:
        # The user's own settings stay out, so the demo never reaches their data or channels.
        settings = Settings({"data": folder}, environment=False)
        now = wall_clock()
        deploy = to_datetime(deploy_time(now))
        note("Simulating two weeks of traffic...")
        with connect(settings) as api:
            load_story(api, now)
            print(f"\nSimulated: before the deploy of {deploy:%A %H:%M} UTC\n")
            print_stats(api.get("/v1/stats", until=deploy.isoformat()), "template")
            print(
                "\nSimulated: since that deploy put a clock into the system prompt of `support`\n"
            )
            print_stats(api.get("/v1/stats", since=deploy.isoformat()), "template")
        if serve:
            server.serve(
                settings,
                "127.0.0.1",
                port,
                dashboard=True,
                on_ready=lambda url: note(f"\nDashboard: {url}/dashboard/ (Ctrl-C to stop)"),
            )
