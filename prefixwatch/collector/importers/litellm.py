"""A LiteLLM proxy's logs, as its storage callbacks save them."""

from collections.abc import Iterator

from prefixwatch.collector.files import InputFile
from prefixwatch.collector.importers.importer import Found, Importer, Reading
from prefixwatch.collector.importers.json_rows import read_log
from prefixwatch.collector.litellm import records_of


def recognises(file: InputFile) -> bool:
    return file.has_keys("call_type", "startTime", "trace_id")


def read(file: InputFile, reading: Reading) -> Iterator[Found]:
    return read_log(file, lambda raw: records_of(raw, reading.fingerprinter), may_grow=True)


IMPORTER = Importer("LiteLLM logs (standard logging payloads)", recognises, read, is_log=True)
