"""Prefixwatch's own rows: records, exchanges and task outcomes, as JSON Lines or an array."""

from collections.abc import Iterable, Iterator

import msgspec
from xxhash import xxh3_128_hexdigest

from prefixwatch.collector.files import InputFile
from prefixwatch.collector.importers.importer import Found, Importer, Reading
from prefixwatch.collector.importers.json_rows import has_row_with, rows_in
from prefixwatch.collector.rows import BadRow, Raw, decode, read_outcome, read_record
from prefixwatch.core.exchange import Exchange, records_of
from prefixwatch.core.record import Outcome, Record

_TELLING_KEYS = (
    {"uncached"},
    {"time", "model"},
    {"url", "request"},
    {"url", "response"},
    {"task", "success"},
)

_fields = msgspec.json.Decoder(dict[str, msgspec.Raw])
_exchange = msgspec.json.Decoder(Exchange, strict=False)


def recognises(file: InputFile) -> bool:
    return has_row_with(file, _TELLING_KEYS)


def read(file: InputFile, reading: Reading) -> Iterator[Found]:
    for place, raw in rows_in(file):
        try:
            for fact in _facts(raw, reading):
                yield place, fact
        except BadRow as error:
            yield place, error


def _facts(raw: Raw, reading: Reading) -> Iterable[Record | Outcome]:
    fields = decode(_fields, raw)
    if "success" in fields and "model" not in fields and "url" not in fields:
        return [read_outcome(raw, reading.now)]
    if "url" not in fields or "uncached" in fields or "usage" in fields:
        return read_record(raw, reading.now)
    exchange = decode(_exchange, raw)
    # Two calls can have equal counts and differ only in text, which a record does not hold.
    exchange.id = exchange.id or xxh3_128_hexdigest(msgspec.json.encode(exchange))
    exchange.source = exchange.source or "exchange"
    try:
        return records_of(exchange, reading.fingerprinter)
    except ValueError as error:
        raise BadRow(str(error)) from None
    except (AttributeError, TypeError):
        raise BadRow("the response is not shaped like this API's") from None


IMPORTER = Importer(
    "records, exchanges or task outcomes (JSON Lines or a JSON array)", recognises, read
)
