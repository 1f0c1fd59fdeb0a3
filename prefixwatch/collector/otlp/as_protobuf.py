"""OTLP in binary protobuf."""

from collections.abc import Iterator
from typing import Any

from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as messages
from opentelemetry.proto.trace.v1.trace_pb2 import Status

from prefixwatch.collector.batch import BadBatch
from prefixwatch.collector.otlp.span import Span
from prefixwatch.core.usage import Json


def read_spans(body: bytes) -> Iterator[Span]:
    try:
        request = messages.ExportTraceServiceRequest.FromString(body)
    except DecodeError:
        raise BadBatch("the body is not an OTLP ExportTraceServiceRequest in protobuf") from None
    for group in request.resource_spans:
        resource = _mapping(group.resource.attributes)
        for scoped in group.scope_spans:
            library = scoped.scope.name
            for span in scoped.spans:
                yield Span(
                    (span.trace_id + span.span_id).hex(),
                    span.name,
                    span.start_time_unix_nano // 1000,
                    span.end_time_unix_nano // 1000,
                    _mapping(span.attributes),
                    resource,
                    library,
                    span.dropped_attributes_count > 0,
                )


def write_reply(rejected: int, why: str) -> bytes:
    reply = messages.ExportTraceServiceResponse()
    if rejected:
        reply.partial_success.rejected_spans = rejected
        reply.partial_success.error_message = why
    return bytes(reply.SerializeToString())


def write_refusal(why: str) -> bytes:
    # The spec asks for google.rpc.Status, whose `message` is field 2, as it is in a span's status.
    return bytes(Status(message=why).SerializeToString())


def _mapping(pairs: Any) -> Json:
    return {pair.key: (held := pair.value).string_value or _value(held) for pair in pairs}


def _value(held: Any) -> Any:
    kind = held.WhichOneof("value")
    if kind == "array_value":
        return [_value(item) for item in held.array_value.values]
    if kind == "kvlist_value":
        return _mapping(held.kvlist_value.values)
    return kind and getattr(held, kind)
