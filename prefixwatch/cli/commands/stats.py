from typing import Annotated

import typer

from prefixwatch.cli.context import AsJson, Since, Template, Until, connected
from prefixwatch.cli.stats_table import print_stats
from prefixwatch.cli.terminal import print_json

_GROUPS = (
    "template, model, provider, scope, source, conversation, task, tenant, hour, day or tag:NAME."
)


def command(
    by: Annotated[str, typer.Option(metavar="GROUP", help=_GROUPS)] = "template",
    since: Since = None,
    until: Until = None,
    template: Template = None,
    timezone: Annotated[str, typer.Option(metavar="ZONE", help="Where days begin.")] = "UTC",
    as_json: AsJson = False,
) -> None:
    """Show the cache metrics, worst template first."""
    with connected() as api:
        stats = api.get(
            "/v1/stats", by=by, since=since, until=until, template=template, timezone=timezone
        )
    if as_json:
        print_json(stats)
    elif stats["rows"]:
        print_stats(stats, by)
    elif since or until or template:
        print("No records match.")
    else:
        print("No records yet. Try `prefixwatch import ~/.claude/projects` or `prefixwatch demo`.")
