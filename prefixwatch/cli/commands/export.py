import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from prefixwatch.cli.context import Since, Template, Until, connected
from prefixwatch.cli.terminal import fail


def command(
    format: Annotated[
        Literal["jsonl", "csv", "parquet"] | None,
        typer.Option(help="By default, the output file's suffix, or else jsonl."),
    ] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write to a file.")] = None,
    since: Since = None,
    until: Until = None,
    template: Template = None,
) -> None:
    """Write out the records, each with its template and cost."""
    from prefixwatch.cli.export_formats import WRITERS

    kind = format or (output.suffix[1:].lower() if output else "")
    if format == "parquet" and output is None and sys.stdout.isatty():
        fail("Parquet is binary: give --output FILE, or redirect it")
    with connected() as api, ExitStack() as stack:
        first = api.get("/v1/records", since=since, until=until, template=template)

        def pages(page: Any) -> Iterator[list[dict[str, Any]]]:
            yield page["records"]
            while page["next"]:
                page = api.get(
                    "/v1/records", since=page["next"], until=until, template=template, wait=False
                )
                yield page["records"]

        try:
            stream = stack.enter_context(output.open("wb")) if output else sys.stdout.buffer
        except OSError as error:
            fail(f"cannot write {output}: {error.strerror}")
        WRITERS.get(kind, WRITERS["jsonl"])(pages(first), stream)
