"""Records as `prefixwatch export` writes them in CSV and Parquet."""

from collections.abc import Iterator
from difflib import get_close_matches

import msgspec

from prefixwatch.collector.files import BadFile, InputFile
from prefixwatch.collector.importers.cells import Kind
from prefixwatch.collector.importers.importer import Found, Importer, Reading
from prefixwatch.collector.importers.sheets import Row, sheet_with
from prefixwatch.collector.rows import BadRow, decode, read_record
from prefixwatch.core.record import Record
from prefixwatch.core.spreadsheet import from_text
from prefixwatch.core.usage import Json

_REQUIRED = ("time", "model", "uncached")
_COUNTS = ("uncached", "cache_read", "cache_write", "cache_write_long", "output")
_KINDS: dict[str, Kind] = {"time": "time", "duration": "amount", "time_to_first_token": "amount"}
_KINDS |= dict.fromkeys(_COUNTS, "count")
_NESTED = ("tags", "fixes", "flags")

_any = msgspec.json.Decoder()
_encode = msgspec.json.Encoder(decimal_format="number", enc_hook=str).encode


def _is_parquet(file: InputFile) -> bool:
    return file.head.startswith(b"PAR1")


def read(file: InputFile, reading: Reading) -> Iterator[Found]:
    sheet = None if _is_parquet(file) else sheet_with(file, _REQUIRED)
    if sheet:
        _check_columns(set(sheet.names))
    rows: Iterator[tuple[str, Row | Json]] = sheet.rows() if sheet else _parquet_rows(file)
    for place, row in rows:
        try:
            fields = _typed(row) if isinstance(row, Row) else row
            for name in _NESTED:
                if isinstance(fields.get(name), str):
                    fields[name] = decode(_any, fields[name].encode())
            for record in read_record(_encode(fields), reading.now):
                yield place, record
        except BadRow as error:
            yield place, error


def _check_columns(names: set[str]) -> None:
    """Other columns are ignored, but one that looks like a count would be tokens lost."""
    for name in names - {*Record.__struct_fields__, "cost"}:
        for meant in get_close_matches(name, set(_COUNTS) - names, 1):
            raise BadFile(f"the column `{name}` is not known: rename it to `{meant}`, or remove it")


def _typed(row: Row) -> Json:
    return {
        name: row.parsed(name, text, _KINDS[name]) if name in _KINDS else from_text(text)
        for name, text in row.named().items()
    }


def _parquet_rows(file: InputFile) -> Iterator[tuple[str, Json]]:
    import pyarrow as pa
    import pyarrow.parquet

    try:
        with file.open() as content:
            table = pyarrow.parquet.ParquetFile(content)
            if not set(_REQUIRED) <= set(table.schema_arrow.names):
                raise BadFile(f"a Parquet file needs the columns {', '.join(_REQUIRED)}")
            # Python's times end at microseconds.
            schema = pa.schema(
                field.with_type(pa.timestamp("us", field.type.tz))
                if pa.types.is_timestamp(field.type)
                else field
                for field in table.schema_arrow
                if field.name in Record.__struct_fields__ or field.name in ("usage", "api")
            )
            batches = table.iter_batches(10_000, columns=schema.names)
            rows = (row for batch in batches for row in batch.cast(schema, safe=False).to_pylist())
            yield from ((f"row {number}", row) for number, row in enumerate(rows, 1))
    except pa.ArrowException:
        raise BadFile("the Parquet data is cut short or damaged") from None


IMPORTER = Importer(
    "records as CSV or Parquet, with at least the columns time, model and uncached",
    lambda file: _is_parquet(file) or sheet_with(file, _REQUIRED) is not None,
    read,
)
