import sys
from typing import Annotated

import typer

from prefixwatch.cli.context import connected
from prefixwatch.cli.terminal import fail
from prefixwatch.core.display import plural


def command(
    tenant: Annotated[str, typer.Option(metavar="NAME", help="Whose records to delete.")],
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
) -> None:
    """Delete a tenant's records for good."""
    with connected() as api:

        def delete(dry_run: bool) -> int:
            params = {"tenant": tenant, "dry_run": dry_run}
            return int(api.request("DELETE", "/v1/records", params=params).json()["records"])

        if not yes and (count := delete(dry_run=True)):
            subject = f"{plural(count, 'record')} of tenant {tenant!r}"
            if not sys.stdin.isatty():
                fail(f"this would delete {subject}: add --yes to go ahead")
            typer.confirm(f"Delete {subject}?", abort=True, err=True)
        elif not yes:
            print(f"Tenant {tenant!r} has no records.")
            return
        print(f"Deleted {plural(delete(dry_run=False), 'record')} of tenant {tenant!r}.")
