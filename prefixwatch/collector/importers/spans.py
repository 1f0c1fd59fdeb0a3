"""Saved OpenTelemetry traces: OTLP JSON, as a collector or Tempo writes it, and Jaeger's JSON."""

from collections.abc import Iterator

from prefixwatch.collector.files import InputFile
from prefixwatch.collector.importers.importer import Found, Importer, Reading
from prefixwatch.collector.importers.json_rows import read_log
from prefixwatch.collector.otlp import as_jaeger, as_json
from prefixwatch.collector.otlp.calls import records_of
from prefixwatch.collector.rows import BadRow, Raw
from prefixwatch.core.record import Record

_OTLP_KEYS = {"resourceSpans", "scopeSpans", "instrumentationLibrarySpans"}


def recognises(file: InputFile) -> bool:
    return any(map(file.has_keys, _OTLP_KEYS)) or _is_jaeger(file)


def _is_jaeger(file: InputFile) -> bool:
    return file.has_keys("traceID", "spanID", "operationName")


def read(file: InputFile, reading: Reading) -> Iterator[Found]:
    read_spans = as_jaeger.read_spans if _is_jaeger(file) else as_json.read_spans

    def records(export: Raw) -> Iterator[Record | BadRow]:
        for span in read_spans(export):
            try:
                yield from records_of(span, reading.fingerprinter)
            except BadRow as error:
                yield error

    return read_log(file, records, may_grow=True)


IMPORTER = Importer("OpenTelemetry traces (OTLP or Jaeger JSON)", recognises, read, is_log=True)
