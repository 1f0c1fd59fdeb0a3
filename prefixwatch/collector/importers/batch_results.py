"""The results of batch jobs at Anthropic, OpenAI, Gemini, Vertex AI and Bedrock."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

import msgspec
from xxhash import xxh3_128_hexdigest

from prefixwatch.collector.files import InputFile
from prefixwatch.collector.importers.importer import Found, Importer, Reading
from prefixwatch.collector.importers.json_rows import has_row_with, read_log, rows_in
from prefixwatch.collector.rows import BadRow, Raw, decode
from prefixwatch.core.clock import to_datetime
from prefixwatch.core.exchange import fingerprint_of, with_usage
from prefixwatch.core.hosts import maker_of
from prefixwatch.core.record import Record
from prefixwatch.core.usage import Json, dig
from prefixwatch.core.wire import WireFormat, anthropic, chat, gemini, invoke, responses

_TELLING_KEYS = (
    {"custom_id", "result"},
    {"custom_id", "response"},
    {"key", "response"},
    {"request", "response", "processed_time"},
    {"modelInput", "modelOutput"},
)

_row = msgspec.json.Decoder(Json)


class _Result(NamedTuple):
    wire: WireFormat
    body: Any
    provider: str | None = None
    request: Json | None = None


def recognises(file: InputFile) -> bool:
    return has_row_with(file, _TELLING_KEYS) and not has_row_with(file, [{"url"}])


def read(file: InputFile, reading: Reading) -> Iterator[Found]:
    @cache
    def file_time() -> datetime:
        """A copy or a second download must get the same time, or it would count again."""
        modified = min(file.path.stat().st_mtime_ns // 1000, reading.now)
        return to_datetime(reading.remember(f"batch {min(_ids(file))}", modified))

    def records(raw: Raw) -> list[Record]:
        row = decode(_row, raw)
        wire, body, provider, request = _result(row)
        reply = wire.read_reply([body]) if isinstance(body, dict) else None
        if reply is None:
            return []
        if not reply.model:
            raise BadRow("the result names no model")
        stamp = body.get("created") or body.get("created_at") or body.get("createTime")
        record = Record(
            id=_id(row, body),
            time=msgspec.convert(stamp, datetime, strict=False) if stamp else file_time(),
            provider=provider or maker_of(reply.model),
            model=reply.model,
            uncached=0,
            scope="batch",
            source="batch",
            tier="batch",
            response_id=reply.response_id,
            fingerprint=fingerprint_of(request or {}, wire, reading.fingerprinter),
        )
        return with_usage(record, reply.usage)

    return read_log(file, records)


def _result(row: Json) -> _Result:
    if "modelInput" in row:
        request = row["modelInput"]
        return _Result(invoke.inner_format(request), row.get("modelOutput"), "bedrock", request)
    if "result" in row:
        return _Result(anthropic.FORMAT, dig(row, "result", "message"))
    if body := dig(row, "response", "body"):
        is_prompted = "choices" in body or "output" in body
        return _Result(chat.FORMAT if "choices" in body else responses.FORMAT, is_prompted and body)
    wire = anthropic.FORMAT if dig(row, "response", "type") == "message" else gemini.FORMAT
    request = row.get("request")
    return _Result(wire, row.get("response"), "vertex" if request else None, request)


def _id(row: Json, body: Any) -> str:
    named = row.get("id") if "custom_id" in row else None
    named = named or dig(body, "id") or dig(body, "responseId")
    return str(named or xxh3_128_hexdigest(msgspec.json.encode(row, order="sorted")))


def _ids(file: InputFile) -> Iterator[str]:
    for _, raw in rows_in(InputFile(file.path)):
        with suppress(BadRow, AttributeError, TypeError):
            row = decode(_row, raw)
            if body := _result(row).body:
                yield _id(row, body)


IMPORTER = Importer("batch results", recognises, read)
