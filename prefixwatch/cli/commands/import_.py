from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from prefixwatch.cli.context import sending
from prefixwatch.cli.terminal import progress_bar
from prefixwatch.core.display import plural, printable

if TYPE_CHECKING:
    from prefixwatch.collector.importing import Problem, Summary

_PROBLEMS_SHOWN = 100
_NOUNS = {"usage": "record", "tasks": "task outcome", "buckets": "bucket"}


def command(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files or folders.")],
) -> None:
    """Import logs, exports and transcripts.

    Files are told apart by their content, and may be gzipped. Importing again reads only what
    is new. The exit status is 1 if anything was rejected; the good rows are kept.
    """
    from prefixwatch.collector.importers.importer import Reading
    from prefixwatch.collector.importing import Import
    from prefixwatch.core.clock import wall_clock
    from prefixwatch.core.fingerprint import Fingerprinter
    from prefixwatch.service.settings import load_settings
    from prefixwatch.service.settings.general import General

    with sending() as destination, progress_bar() as progress:
        bar = progress.add_task("Importing")

        def show(problem: "Problem") -> None:
            if problem.place is None or job.summary.rejected <= _PROBLEMS_SHOWN:
                progress.console.print(f"{printable(problem.where)}: {problem.reason}")

        fingerprinter = Fingerprinter(load_settings()[General].fingerprint_secret())
        job = Import(
            destination,
            Reading(fingerprinter, wall_clock()),
            show,
            lambda done, total: progress.update(bar, completed=done, total=total),
        )
        summary = job.run(paths)
    if summary.files or summary.unchanged:
        print(_describe(summary))
    if summary.rejected or summary.failed:
        raise typer.Exit(1)


def _describe(summary: "Summary") -> str:
    counts = [plural(count, _NOUNS[route]) for route, count in summary.accepted.items()]
    asides = {
        f"{summary.duplicates:,} already stored": summary.duplicates,
        f"{plural(summary.unchanged, 'file')} unchanged": summary.unchanged,
        f"{plural(summary.skipped, 'other file')} skipped": summary.skipped,
        f"{plural(summary.rejected, 'row')} rejected": summary.rejected,
    }
    aside = ", ".join(text for text, count in asides.items() if count)
    imported = (
        f"Imported {' and '.join(counts) or '0 records'} from {plural(summary.files, 'file')}"
    )
    return f"{imported} ({aside})." if aside else f"{imported}."
