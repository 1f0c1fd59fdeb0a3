from datetime import datetime
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from prefixwatch.cli.alert_lines import print_alerts
from prefixwatch.cli.context import Port, explained
from prefixwatch.cli.finding_lines import print_findings
from prefixwatch.cli.stats_table import print_stats
from prefixwatch.cli.terminal import note, print_line

if TYPE_CHECKING:
    from prefixwatch.service.connection import Api


def command(
    serve: Annotated[bool, typer.Option(help="Serve the dashboard afterwards.")] = True,
    port: Port = 8640,
) -> None:
    """See it work on two simulated weeks, with no key or network."""
    from prefixwatch.core.clock import to_datetime, wall_clock
    from prefixwatch.demo.story import deploy_time, fix_time, keep_past_alerts, load_story
    from prefixwatch.service import server
    from prefixwatch.service.connection import in_process
    from prefixwatch.service.parts import open_service
    from prefixwatch.service.settings import Settings

    with explained(), TemporaryDirectory(prefix="prefixwatch-demo-") as folder:
        # The user's own settings stay out, so the demo never reaches their data or channels.
        settings = Settings({"data": folder}, environment=False)
        now = wall_clock()
        note("Simulating two weeks of traffic...")
        with open_service(settings) as service, in_process(service) as api:
            load_story(api, now)
            _tell(api, to_datetime(deploy_time(now)), to_datetime(fix_time(now)))
            if serve:
                keep_past_alerts(service)
        if serve:
            server.serve(
                settings,
                "127.0.0.1",
                port,
                dashboard=True,
                on_ready=lambda url: note(f"\nDashboard: {url}/dashboard/ (Ctrl-C to stop)"),
            )


def _tell(api: "Api", deploy: datetime, fix: datetime) -> None:
    def heading(text: str) -> None:
        print()
        print_line((f"Simulated: {text}", "bold"))
        print()

    broken = {"since": deploy.isoformat(), "until": fix.isoformat()}
    heading(f"before the deploy of {deploy:%A %H:%M} UTC")
    print_stats(api.get("/v1/stats", until=broken["since"]), "template")
    heading("after that deploy put a clock into the system prompt of `support`")
    print_stats(stats := api.get("/v1/stats", **broken), "template")
    heading("the alert")
    print_alerts(api.get("/v1/alerts/replay", template="support", **broken)["alerts"])
    heading("the findings")
    print_findings(api.get("/v1/findings", **broken), stats)
    heading("since `support` took up prefixwatch.optimize(client, relocate=True, holdout=0.1)")
    print_stats(api.get("/v1/stats", since=broken["until"]), "template")
