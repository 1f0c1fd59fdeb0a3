"""The CSV files of usage and of costs that Anthropic's Console and OpenAI's dashboard export."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from prefixwatch.collector.files import InputFile
from prefixwatch.collector.importers.importer import Found, Importer, Reading
from prefixwatch.collector.importers.sheets import Row, Sheet, sheet_with
from prefixwatch.collector.polls import anthropic, openai
from prefixwatch.collector.rows import BadRow, in_dollars
from prefixwatch.core.bucket import Bucket, Line, Provider, Report
from prefixwatch.core.usage import Json

_Period = tuple[datetime, datetime | None]
_FOR_TOKENS = ("token", "tokens")


def _anthropic_usage(cells: Json) -> Line:
    def tokens(kind: str) -> Any:
        return cells.get(f"usage_input_tokens_{kind}", 0)

    if "usage_input_tokens_no_cache" not in cells:
        raise BadRow("`usage_input_tokens_no_cache` is blank")
    writes = {f"ephemeral_{ttl}_input_tokens": tokens(f"cache_write_{ttl}") for ttl in ("5m", "1h")}
    return anthropic.usage_line(
        {
            "uncached_input_tokens": tokens("no_cache"),
            "cache_read_input_tokens": tokens("cache_read"),
            "cache_creation": writes,
            "output_tokens": cells.get("usage_output_tokens", 0),
            "model": cells.get("model_version") or cells.get("model"),
            "api_key_id": cells.get("api_key"),
            "workspace_id": _workspace(cells),
            "service_tier": cells.get("usage_type"),
        }
        | {name: cells.get(name) for name in ("context_window", "inference_geo", "speed")}
    )


def _anthropic_cost(cells: Json) -> Line:
    for_tokens = cells.get("cost_type", "token").lower() in _FOR_TOKENS
    billed = in_dollars(cells["cost_usd"])
    return Line(workspace=_workspace(cells), for_tokens=for_tokens, billed=billed)


def _workspace(cells: Json) -> str | None:
    name: str = cells.get("workspace", "default")
    return None if name.lower() == "default" else name


def _openai_usage(cells: Json) -> Line:
    return openai.usage_line(cells | {"batch": cells.get("batch", "").lower() in ("true", "1")})


def _openai_cost(cells: Json) -> Line:
    amount = {"value": cells["amount_value"], "currency": cells.get("amount_currency")}
    return openai.cost_line(cells | {"amount": amount})


class _Kind(NamedTuple):
    provider: Provider
    report: Report
    columns: tuple[str, ...]
    """Those that tell the kind. The first holds the time, and the second is blank on idle days."""
    line: Callable[[Json], Line]


_ANTHROPIC_COUNTS = ("usage_input_tokens_no_cache", "usage_input_tokens_cache_read")
_KINDS = (
    _Kind("anthropic", "usage", ("usage_date_utc", *_ANTHROPIC_COUNTS), _anthropic_usage),
    _Kind("anthropic", "cost", ("usage_date_utc", "cost_usd"), _anthropic_cost),
    _Kind("openai", "usage", ("start_time", "input_tokens", "output_tokens"), _openai_usage),
    _Kind("openai", "cost", ("start_time", "amount_value"), _openai_cost),
)


def _find(file: InputFile) -> tuple[_Kind, Sheet] | None:
    return next(((k, sheet) for k in _KINDS if (sheet := sheet_with(file, k.columns))), None)


def read(file: InputFile, reading: Reading) -> Iterator[Found]:
    found = _find(file)
    assert found
    kind, sheet = found
    lines: defaultdict[_Period, list[Line]] = defaultdict(list)
    places: dict[_Period, str] = {}
    for place, row in sheet.rows():
        try:
            cells = _cells(row)
            if any(name in cells for name in kind.columns[1:]):
                line, period = kind.line(cells), _period(row, cells, kind.columns[0])
                lines[period].append(line)
                places.setdefault(period, place)
        except BadRow as error:
            yield place, error
    width = _width([start for start, _ in lines])
    for (start, end), its_lines in lines.items():
        place, end = places[start, end], end or start + width
        bucket = Bucket(
            provider=kind.provider, report=kind.report, start=start, end=end, lines=its_lines
        )
        yield place, bucket


def _cells(row: Row) -> Json:
    cells: Json = row.named()
    for name, text in cells.items():
        if name in ("cost_usd", "amount_value"):
            cells[name] = row.parsed(name, text, "amount")
        elif "tokens" in name or name == "num_model_requests":
            cells[name] = row.parsed(name, text, "count")
    return cells


def _period(row: Row, cells: Json, column: str) -> _Period:
    def time(name: str) -> Any:
        # A spreadsheet may have rounded the seconds, which OpenAI also spells out.
        if f"{name}_iso" in cells and not cells.get(name, "").isdigit():
            name += "_iso"
        return row.parsed(name, cells[name], "time") if name in cells else None

    if (start := time(column)) is None:
        raise BadRow(f"`{column}` is blank")
    return start, time("end_time")


def _width(starts: list[datetime]) -> timedelta:
    """Anthropic's rows have no end. They are by the day, the hour or the minute."""
    if any(start.minute for start in starts):
        return timedelta(minutes=1)
    return timedelta(hours=1 if any(start.hour for start in starts) else 24)


IMPORTER = Importer(
    "usage and cost exports of Anthropic's Console and OpenAI's dashboard (CSV)",
    lambda file: _find(file) is not None,
    read,
)
