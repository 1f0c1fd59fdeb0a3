from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from prefixwatch.cli.context import AsJson, Since, Template, Until, connected
from prefixwatch.cli.terminal import Cell, fail, print_json, print_table
from prefixwatch.core.display import number, percent, plural

if TYPE_CHECKING:
    from prefixwatch.cli.checking import Measured

_HIT_RATE = 0.8
_STABILITY = 0.95


def _share(text: str) -> float:
    try:
        share = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        share = -1
    if not 0 <= share <= 1:
        raise typer.BadParameter("give a share such as 0.8 or 80%")
    return share


def _threshold(description: str) -> Any:
    return typer.Option(parser=_share, metavar="SHARE", help=description)


def command(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(help="Files of requests or exchanges. Without any, the stored records."),
    ] = None,
    min_hit_rate: Annotated[float | None, _threshold("The lowest hit rate that passes.")] = None,
    min_stability: Annotated[float | None, _threshold("The lowest prefix stability.")] = None,
    min_requests: Annotated[int, typer.Option(min=1, help="Skip templates with fewer.")] = 2,
    conversation: Annotated[
        bool, typer.Option("--conversation", help="In files, each request must extend the last.")
    ] = False,
    api: Annotated[
        str | None, typer.Option(metavar="FORMAT", help="The wire format of the files' requests.")
    ] = None,
    since: Since = None,
    until: Until = None,
    template: Template = None,
    as_json: AsJson = False,
) -> None:
    """Exit with 1 if a template is under a threshold, for CI.

    With no threshold given, stability must reach 95%, and the hit rate of stored records 80%.
    """
    from prefixwatch.cli.checking import measure_files, measure_stored

    if paths and (since or until):
        fail("--since and --until select stored records, and cannot be used with files")
    if not paths and (conversation or api):
        fail("--conversation and --api are for files of requests")
    if min_hit_rate is None and min_stability is None:
        min_hit_rate, min_stability = None if paths else _HIT_RATE, _STABILITY
    if paths:
        found = list(measure_files(paths, conversation, api))
    else:
        with connected() as service:
            stats = service.get("/v1/stats", since=since, until=until, template=template)
        found = list(measure_stored(stats))
    found = [each for each in found if template in (None, each.template)]
    thresholds = {"hit_rate": min_hit_rate, "stability": min_stability}
    rows = [_judged(each, thresholds, min_requests) for each in found]
    results = [row["result"] for row in rows]
    if set(results) <= {"skipped"}:
        fail(f"nothing to check: no template has {plural(min_requests, 'request')} to measure")
    if as_json:
        passed = "failed" not in results
        print_json(
            {"passed": passed, "modelled": bool(paths), "min": thresholds, "templates": rows}
        )
    else:
        _print(found, rows, thresholds, modelled=bool(paths))
    if "failed" in results:
        raise SystemExit(1)


def _judged(each: "Measured", thresholds: dict[str, float | None], least: int) -> dict[str, Any]:
    row = asdict(each)
    is_under = {
        name: row[name] < lowest
        for name, lowest in thresholds.items()
        if lowest is not None and row[name] is not None and each.requests >= least
    }
    under = [name for name in is_under if is_under[name]]
    return row | {
        "result": "failed" if under else "passed" if is_under else "skipped",
        "under": under,
    }


def _print(
    found: list["Measured"],
    rows: list[dict[str, Any]],
    thresholds: dict[str, float | None],
    modelled: bool,
) -> None:
    def cells(row: dict[str, Any]) -> list[Cell]:
        shares = [
            (percent(row[name]), "red" if name in row["under"] else "") for name in thresholds
        ]
        return [row["template"], number(row["requests"]), *shares, row["result"]]

    hit_rate = "Modelled\nhit rate" if modelled else "Hit rate"
    print_table(("Template", "Requests", hit_rate, "Stability", "Result"), map(cells, rows))
    for each, row in zip(found, rows, strict=True):
        if row["under"] and each.first_break:
            print(f"\n{each.first_break}")
    needed = " and ".join(
        f"{percent(lowest)} {name.replace('_', ' ')}"
        for name, lowest in thresholds.items()
        if lowest is not None
    )
    checked = [row for row in rows if row["result"] != "skipped"]
    passed = sum(not row["under"] for row in checked)
    print(f"\n{passed:,} of {plural(len(checked), 'template')} reached {needed}.")
    if passed < len(checked) and not modelled:
        print("`prefixwatch findings` says why.")
