"""What commands share: the options that select calls, and the way to the API."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from prefixwatch.cli.terminal import fail, note

if TYPE_CHECKING:
    from prefixwatch.collector.destination import Destination
    from prefixwatch.service.connection import Api

_WHEN = "an ISO date or time, or an age such as 7d"

Since = Annotated[str | None, typer.Option(metavar="WHEN", help=f"Start here: {_WHEN}.")]
Until = Annotated[str | None, typer.Option(metavar="WHEN", help="Stop just before this.")]
Template = Annotated[str | None, typer.Option(metavar="NAME", help="Only this template.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")]


@contextmanager
def explained() -> Iterator[None]:
    """End with a sentence, not a traceback, on errors that the user can put right."""
    from prefixwatch.service.connection import ApiError
    from prefixwatch.service.settings import SettingsError
    from prefixwatch.store.errors import StoreError

    try:
        yield
    except (ApiError, SettingsError, StoreError) as error:
        fail(str(error))


@contextmanager
def sending() -> Iterator["Destination"]:
    from prefixwatch.service.connection import destination
    from prefixwatch.service.settings import load_settings

    with explained(), destination(load_settings(), on_wait=note) as found:
        yield found


@contextmanager
def connected() -> Iterator["Api"]:
    from prefixwatch.service.connection import connect
    from prefixwatch.service.settings import load_settings

    with explained(), connect(load_settings(), on_wait=note) as api:
        yield api
