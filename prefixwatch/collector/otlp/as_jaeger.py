"""Traces as Jaeger's interface downloads them."""

from collections.abc import Iterator
from typing import Any

import msgspec

from prefixwatch.collector.otlp.span import Span
from prefixwatch.collector.rows import Raw, decode


class _Tag(msgspec.Struct, gc=False):
    key: str
    value: Any = None


class _Span(msgspec.Struct, rename="camel", gc=False):
    id: str = msgspec.field(name="spanID")
    process: str = msgspec.field(name="processID")
    operation_name: str
    start_time: int
    duration: int
    tags: list[_Tag] | None = None


class _Process(msgspec.Struct, rename="camel"):
    service_name: str | None = None
    tags: list[_Tag] | None = None


class _Trace(msgspec.Struct):
    id: str = msgspec.field(name="traceID", default="")
    spans: list[_Span] = []
    processes: dict[str, _Process] = {}
    data: "list[_Trace] | None" = None


_download = msgspec.json.Decoder(_Trace, strict=False)


def read_spans(text: Raw) -> Iterator[Span]:
    download = decode(_download, text)
    for trace in download.data or [download]:
        resources = {
            name: _mapping(process.tags) | {"service.name": process.service_name}
            for name, process in trace.processes.items()
        }
        for span in trace.spans:
            tags = _mapping(span.tags)
            yield Span(
                trace.id.zfill(32) + span.id,
                span.operation_name,
                span.start_time,
                span.start_time + span.duration,
                tags,
                resources.get(span.process, {}),
                str(tags.get("otel.scope.name") or tags.get("otel.library.name") or ""),
            )


def _mapping(tags: list[_Tag] | None) -> dict[str, Any]:
    return {tag.key: tag.value for tag in tags or ()}
