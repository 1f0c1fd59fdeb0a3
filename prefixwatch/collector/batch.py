"""Splits a request body into rows: a JSON array or JSON Lines, gzipped or not."""

import gzip
import io
import re
import zlib
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from itertools import count, islice

import msgspec

from prefixwatch.collector.rows import BadRow, Raw, decode

MAX_BYTES = 64 << 20
"""Of a body, before and after decompression."""
MAX_ROWS = 200_000

_SAFE_COMMAS = 1_000_000
"""An array with no more than this can be split before its rows are counted."""
_LINE = re.compile(rb"\S[^\n]*")

_array = msgspec.json.Decoder(list[msgspec.Raw])
_document = msgspec.json.Decoder(msgspec.Raw)


class BadBatch(ValueError):
    """A body that cannot be split into rows."""


class BatchTooLarge(BadBatch):
    pass


def decompress(body: bytes) -> bytes:
    if body[:2] == b"\x1f\x8b":
        try:
            body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_BYTES + 1)
        except (OSError, EOFError, zlib.error):
            raise BadBatch("the body is not complete gzip data") from None
    if len(body) > MAX_BYTES:
        raise BatchTooLarge(f"a batch may hold at most {MAX_BYTES >> 20} MiB: send smaller ones")
    return body


def split_rows(body: bytes) -> list[Raw]:
    return rows_of(decompress(body), MAX_ROWS)


def rows_of(text: bytes, limit: int | None = None) -> list[Raw]:
    """Rows past `limit` are never built: millions of tiny ones would take gigabytes."""
    text = text.removeprefix(BOM_UTF8).strip()
    if text.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        raise BadBatch("the text is UTF-16: save it as UTF-8")
    rows = _items(text, limit) if text.startswith(b"[") else _lines(text, limit)
    if limit and len(rows) > limit:
        raise _too_many(limit)
    return rows


def _lines(text: bytes, limit: int | None) -> list[Raw]:
    try:
        return [decode(_document, text)]
    except BadRow:
        return [line[0] for line in islice(_LINE.finditer(text), limit and limit + 1)]


def _items(text: bytes, limit: int | None) -> list[Raw]:
    try:
        if limit and text.count(b",") > _SAFE_COMMAS:
            _count_objects(text, limit)
        return list(decode(_array, text))
    except BadRow as error:
        raise BadBatch(f"the array is {error}") from None


def _count_objects(array: bytes, limit: int) -> None:
    counter = count()

    class Counted(msgspec.Struct, gc=False):
        def __post_init__(self) -> None:
            if next(counter) >= limit:
                raise ValueError("too many")

    try:
        decode(msgspec.json.Decoder(list[Counted]), array)
    except BadRow:
        if next(counter) > limit:
            raise _too_many(limit) from None
        raise BadRow("not a list of JSON objects") from None


def _too_many(limit: int) -> BatchTooLarge:
    return BatchTooLarge(f"a batch may hold at most {limit:,} rows: send smaller ones")
