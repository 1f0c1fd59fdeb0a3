"""Writes pages of exported records as JSON Lines, CSV or Parquet."""

import csv
import io
from collections.abc import Callable, Iterable
from typing import IO, Any

import msgspec
import pyarrow as pa
import pyarrow.parquet

from prefixwatch.core.record import Record
from prefixwatch.core.spreadsheet import as_text
from prefixwatch.core.usage import Json
from prefixwatch.store.arrow import schema_of
from prefixwatch.store.tables.facts import records

Pages = Iterable[list[Json]]

_COLUMNS = (*Record.__struct_fields__, "cost")


def _flat(value: Any) -> Any:
    """Tags and lists go into one cell, as JSON."""
    return msgspec.json.encode(value).decode() if isinstance(value, dict | list) else value


def _write_jsonl(pages: Pages, stream: IO[bytes]) -> None:
    for page in pages:
        stream.write(msgspec.json.Encoder().encode_lines(page))


def _write_csv(pages: Pages, stream: IO[bytes]) -> None:
    text = io.TextIOWrapper(stream, encoding="utf-8", newline="")
    writer = csv.writer(text)
    writer.writerow(_COLUMNS)
    for page in pages:
        writer.writerows([as_text(_flat(row.get(name))) for name in _COLUMNS] for row in page)
    text.detach()


def _write_parquet(pages: Pages, stream: IO[bytes]) -> None:
    types = {field.name: field.type for field in schema_of(records)}
    types |= {"time": pa.timestamp("us", "UTC"), "fingerprint": pa.string(), "cost": pa.float64()}
    schema = pa.schema([(name, types[name]) for name in _COLUMNS])
    with pyarrow.parquet.ParquetWriter(stream, schema, compression="zstd") as writer:
        for page in filter(None, pages):
            columns = {name: [_flat(row.get(name)) for row in page] for name in _COLUMNS}
            writer.write_table(pa.table(columns).cast(schema))


WRITERS: dict[str, Callable[[Pages, IO[bytes]], None]] = {
    "jsonl": _write_jsonl,
    "csv": _write_csv,
    "parquet": _write_parquet,
}
