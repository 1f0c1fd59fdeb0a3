"""Measures templates for `prefixwatch check`, from files or from the stored metrics."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zlib import error as BadCompression

from prefixwatch.cli.terminal import fail
from prefixwatch.collector.files import InputFile
from prefixwatch.collector.importers.json_rows import rows_in
from prefixwatch.core.requests import Request, read_request
from prefixwatch.core.stable_prefix import Break, breaks_in, modelled_hit_rate

_PATTERNS = ("*.json", "*.jsonl", "*.json.gz", "*.jsonl.gz")


@dataclass(frozen=True)
class Measured:
    template: str
    requests: int
    hit_rate: float | None
    stability: float | None
    first_break: Break | None = None


def measure_stored(stats: dict[str, Any]) -> Iterator[Measured]:
    for row in stats["rows"]:
        shares = (row["prefix_stability"], row["static_stability"])
        stability = min((share for share in shares if share is not None), default=None)
        yield Measured(row["key"], row["requests"] or 0, row["hit_rate"], stability)


def measure_files(paths: Sequence[Path], conversation: bool, api: str | None) -> Iterator[Measured]:
    """Requests with no `template` are grouped by file, or by folder where a file has just one."""
    groups: dict[str, list[Request]] = {}
    for path in _files(paths):
        requests = _read(path, api)
        name = str(path if len(requests) > 1 else path.parent)
        for request in requests:
            groups.setdefault(request.template or name, []).append(request)
    for name, requests in groups.items():
        if len(requests) == 1:
            yield Measured(name, 1, None, None)
            continue
        breaks = breaks_in(requests, conversation)
        stability = (len(requests) - 1 - len(breaks)) / (len(requests) - 1)
        first = breaks[0] if breaks else None
        yield Measured(name, len(requests), modelled_hit_rate(requests), stability, first)


def _files(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        if path.is_dir():
            yield from sorted(found for pattern in _PATTERNS for found in path.rglob(pattern))
        else:
            yield path


def _read(path: Path, api: str | None) -> list[Request]:
    try:
        rows = rows_in(InputFile(path))
        return [read_request(bytes(row), f"{path} {place}", api) for place, row in rows]
    except OSError as error:
        fail(f"{path}: {error.strerror or error}")
    except (ValueError, EOFError, BadCompression) as error:
        fail(str(error) if str(error).startswith(str(path)) else f"{path}: {error}")
