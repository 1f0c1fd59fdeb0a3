from contextlib import closing
from typing import Annotated, Literal

import typer

from prefixwatch.cli.context import sending
from prefixwatch.cli.terminal import fail, progress_bar
from prefixwatch.core.clock import DAY, parse_time, to_datetime, wall_clock
from prefixwatch.core.display import plural

_SINCE = "Go back this far: an ISO date, or an age such as 90d.  [default: 30d]"
_EARLIEST = "2020-01-01"


def command(
    provider: Annotated[Literal["anthropic", "openai"], typer.Argument()],
    since: Annotated[str | None, typer.Option(metavar="WHEN", help=_SINCE)] = None,
    again: Annotated[bool, typer.Option("--again", help="Read stored days again too.")] = False,
) -> None:
    """Fetch usage and costs from a provider's admin API.

    The key is read from ANTHROPIC_ADMIN_KEY or OPENAI_ADMIN_KEY. A pull goes on from where the
    last one ended, and reads the latest days again, since providers revise them.
    """
    from prefixwatch.collector.polls.admin_api import PollError
    from prefixwatch.collector.polls.pulling import VENDORS, Pull
    from prefixwatch.service.polling import admin_api, admin_key
    from prefixwatch.service.settings import load_settings
    from prefixwatch.service.settings.polls import Polls

    vendor, now = VENDORS[provider], wall_clock()
    try:
        start = max(parse_time(since, now), parse_time(_EARLIEST, now)) if since else None
    except ValueError as error:
        fail(str(error))
    with sending() as destination, progress_bar() as progress:
        settings = load_settings()
        if not admin_key(settings, vendor):
            fail(f"set {vendor.key_variable} to an admin key of your {vendor.title} organisation")
        bar = progress.add_task("Reading usage", total=1)

        def show(report: str, share: float) -> None:
            progress.update(bar, description=f"Reading {report}", completed=share)

        try:
            with closing(admin_api(settings, vendor)) as admin:
                pull = Pull(admin, destination, now, again, show)
                reports = pull.run(start or now - settings[Polls].usage_backfill_days * DAY)
        except PollError as error:
            fail(str(error))
    for report, pulled in reports.items():
        print(
            f"{vendor.title} {report} since {to_datetime(pulled.since).date()}: "
            f"{plural(pulled.read, 'bucket')}, {pulled.changed:,} new or revised."
        )
