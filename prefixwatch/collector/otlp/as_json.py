"""OTLP in JSON, with the older names that Grafana Tempo still exports."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from prefixwatch.collector.batch import BadBatch
from prefixwatch.collector.otlp.span import Span
from prefixwatch.collector.rows import BadRow, Raw, decode
from prefixwatch.core.usage import Json


class _Message(msgspec.Struct, rename="camel", gc=False):
    """Any field may be left out, or be null."""


class _Value(_Message):
    string_value: str | None = None
    int_value: int | None = None
    double_value: float | None = None
    bool_value: bool | None = None
    array_value: "_Array | None" = None
    kvlist_value: "_Pairs | None" = None


class _Pair(_Message):
    key: str | None = None
    value: _Value | None = None


class _Array(_Message):
    values: list[_Value] | None = None


class _Pairs(_Message):
    values: list[_Pair] | None = None


class _Described(_Message):
    name: str | None = None
    attributes: list[_Pair] | None = None


class _Span(_Described):
    trace_id: str | None = None
    span_id: str | None = None
    start_time_unix_nano: int | None = None
    end_time_unix_nano: int | None = None
    dropped_attributes_count: int | None = None


class _Scoped(_Message):
    scope: _Described | None = None
    instrumentation_library: _Described | None = None
    spans: list[_Span] | None = None


class _Group(_Message):
    resource: _Described | None = None
    scope_spans: list[_Scoped] | None = None
    instrumentation_library_spans: list[_Scoped] | None = None


class _Request(_Message):
    resource_spans: list[_Group] | None = None
    batches: list[_Group] | None = None
    trace: "_Request | None" = None


_request = msgspec.json.Decoder(_Request, strict=False)
_NOTHING = _Described()
_HALF_A_PAIR = re.compile(rb"\\ud[89ab][0-9a-f]{2}(?!\\ud[c-f])")
"""JavaScript leaves one where it cuts a long attribute in the middle of an emoji."""


def read_spans(body: Raw) -> Iterator[Span]:
    try:
        request = decode(_request, _HALF_A_PAIR.sub(rb"\\ufffd", body))
    except BadRow as error:
        raise BadBatch(f"not OTLP in JSON: {error}") from None
    request = request.trace or request
    for group in request.resource_spans or request.batches or ():
        resource = _mapping((group.resource or _NOTHING).attributes)
        for scoped in group.scope_spans or group.instrumentation_library_spans or ():
            library = (scoped.scope or scoped.instrumentation_library or _NOTHING).name or ""
            for span in scoped.spans or ():
                yield Span(
                    f"{span.trace_id or ''}{span.span_id or ''}".lower(),
                    span.name or "",
                    (span.start_time_unix_nano or 0) // 1000,
                    (span.end_time_unix_nano or 0) // 1000,
                    _mapping(span.attributes),
                    resource,
                    library,
                    bool(span.dropped_attributes_count),
                )


def write_reply(rejected: int, why: str) -> bytes:
    partial = {"partialSuccess": {"rejectedSpans": str(rejected), "errorMessage": why}}
    return msgspec.json.encode(partial if rejected else {})


def write_refusal(why: str) -> bytes:
    return msgspec.json.encode({"message": why})


def _mapping(pairs: list[_Pair] | None) -> Json:
    return {
        pair.key: pair.value.string_value or _value(pair.value)
        for pair in pairs or ()
        if pair.key and pair.value
    }


def _value(held: _Value) -> Any:
    if held.array_value:
        return [_value(item) for item in held.array_value.values or ()]
    if held.kvlist_value:
        return _mapping(held.kvlist_value.values)
    scalars = held.int_value, held.string_value, held.double_value, held.bool_value
    return next((value for value in scalars if value is not None), None)
