"""Amazon Bedrock's model invocation logs, from S3 or CloudWatch Logs."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any
from urllib.parse import quote

import msgspec

from prefixwatch.collector.files import InputFile
from prefixwatch.collector.importers.importer import Found, Importer, Reading
from prefixwatch.collector.importers.json_rows import read_log
from prefixwatch.collector.rows import BadRow, Raw, decode
from prefixwatch.core.exchange import fingerprint_of, with_usage
from prefixwatch.core.fingerprint import Fingerprinter
from prefixwatch.core.hosts import endpoint_of
from prefixwatch.core.record import Record
from prefixwatch.core.usage import Json, Reply, Usage, count
from prefixwatch.core.wire import converse, invoke
from prefixwatch.core.wire.framing import read_events

_SCHEMA = re.compile(rb'"schemaType\\?"\s*:\s*\\?"ModelInvocationLog')
_STAMP = re.compile(rb"\d{4}-\S+ (?=\{)")
"""CloudWatch puts a time before each line that it exports to S3."""
_LABELS = ("template", "conversation", "task", "tenant", "scope")


class _Event(msgspec.Struct):
    message: str


class _Entry(msgspec.Struct, rename="camel"):
    timestamp: datetime | None = None
    request_id: str | None = None
    region: str = ""
    operation: str = ""
    model_id: str | None = None
    error_code: Any = None
    request_metadata: Json | None = None
    input: Json | None = None
    output: Json | None = None
    events: list[_Event] | None = None
    """In the output of `aws logs filter-log-events`."""


_entry = msgspec.json.Decoder(_Entry, strict=False)


def recognises(file: InputFile) -> bool:
    # The schema's name may come last, behind a long prompt.
    return bool(_SCHEMA.search(file.head)) or file.has_keys("modelId", "inputContentType")


def read(file: InputFile, reading: Reading) -> Iterator[Found]:
    def records(raw: Raw) -> Iterator[Record | BadRow]:
        stamp = _STAMP.match(raw)
        entry = decode(_entry, bytes(raw)[stamp.end() :] if stamp else raw)
        yield from _records(entry, reading.fingerprinter)
        for event in entry.events or ():
            try:
                if event.message.startswith("{"):  # Bedrock's first event is a greeting.
                    yield from records(event.message.encode())
            except ValueError as error:
                yield BadRow(str(error))

    return read_log(file, records, may_grow=True)


def _records(entry: _Entry, fingerprinter: Fingerprinter) -> list[Record]:
    if entry.error_code or not entry.input or "embed" in (entry.model_id or ""):
        return []
    if not (entry.timestamp and entry.model_id):
        raise BadRow("an entry lacks its `timestamp` or its `modelId`")
    reply = _reply(entry.input, entry.output or {})
    if reply is None:
        return []
    model = entry.model_id
    if "application-inference-profile" not in model:
        model = model.rpartition("/")[2]
    host = f"bedrock-runtime.{entry.region}.amazonaws.com"
    request = entry.input.get("inputBodyJson")
    request = request if isinstance(request, dict) else {}
    wire = converse.FORMAT if "Converse" in entry.operation else invoke.inner_format(request)
    labels = {name: (entry.request_metadata or {}).get(f"prefixwatch_{name}") for name in _LABELS}
    record = Record(
        id=entry.request_id,
        time=entry.timestamp,
        provider="bedrock",
        model=reply.model or model,
        uncached=0,
        template=labels["template"],
        conversation=labels["conversation"],
        task=labels["task"],
        tenant=labels["tenant"],
        scope=labels["scope"] or host,
        source="bedrock-log",
        geo=endpoint_of(f"https://{host}/model/{quote(model, safe='')}/invoke").geo,
        response_id=reply.response_id or entry.request_id,
        fingerprint=fingerprint_of(request, wire, fingerprinter),
    )
    return with_usage(record, reply.usage)


def _reply(sent: Json, received: Json) -> Reply | None:
    """The logged body may be absent, and either it or the entry may lack the cache counts."""
    reply = invoke.read_reply(read_events(received.get("outputBodyJson")))
    counted: Usage | None = converse.read_usage(sent)
    if counted is None:
        return reply
    counted.output = count(received, "outputTokenCount")
    if reply is None:
        return Reply(usage=counted)
    if reply.usage.cache_read is None and counted.cache_read is not None:
        counted.tier = reply.usage.tier
        reply.usage = counted
    return reply


IMPORTER = Importer("Bedrock model invocation logs", recognises, read, is_log=True)
