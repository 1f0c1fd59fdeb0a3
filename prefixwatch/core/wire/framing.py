"""Splits a response body into JSON events: one document, server-sent events or an AWS stream."""

import struct
from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec

from prefixwatch.core.usage import Json

_PRELUDE = struct.Struct(">III")  # total length, length of the headers, checksum
_CHECKSUM_BYTES = 4


def read_events(body: Any, *, every: bool = False) -> list[Json]:
    """The events that may report usage, or `every` one. Of a cut stream, those that are whole."""
    if isinstance(body, str):
        body = body.encode(errors="replace")
    if not isinstance(body, bytes):
        return _objects(body)
    if body[:1] == b"\0":
        return [_unwrap(event) for frame in _aws_frames(body) for event in _parse(frame)]
    if body.lstrip()[:1] in (b"{", b"["):
        return _parse(body)
    return [event for data in _sse_data(body, every) for event in _parse(data)]


def _objects(value: Any) -> list[Json]:
    items = value if isinstance(value, list) else [value]
    return [item for item in items if isinstance(item, dict)]


def _parse(data: bytes) -> list[Json]:
    with suppress(msgspec.DecodeError, UnicodeDecodeError):
        return _objects(msgspec.json.decode(data))
    return []


def _sse_data(body: bytes, every: bool) -> Iterator[bytes]:
    for event in body.replace(b"\r\n", b"\n").split(b"\n\n"):
        if not every and b'"usage' not in event:
            continue
        lines = [line[5:] for line in event.split(b"\n") if line.startswith(b"data:")]
        # The standard joins an event's lines, but some logs drop the blank line between events.
        if len(lines) > 1 and all(line.lstrip()[:1] in (b"{", b"[") for line in lines):
            yield from lines
        else:
            yield b"\n".join(lines)


def _aws_frames(body: bytes) -> Iterator[bytes]:
    start = 0
    while start + _PRELUDE.size <= len(body):
        length, headers, _ = _PRELUDE.unpack_from(body, start)
        if length < _PRELUDE.size + _CHECKSUM_BYTES:
            return
        yield body[start + _PRELUDE.size + headers : start + length - _CHECKSUM_BYTES]
        start += length


def _unwrap(event: Json) -> Json:
    """InvokeModel wraps each of the model's own events in base64."""
    inner = _parse(b64decode(event["bytes"])) if isinstance(event.get("bytes"), str) else None
    return inner[0] if inner else event
