"""Splits a request body into rows: a JSON array or JSON Lines, gzipped or not."""

import gzip
import io
import zlib
from codecs import BOM_UTF8

import msgspec

from prefixwatch.collector.rows import BadRow, Raw, decode

MAX_BYTES = 64 << 20
"""Of a body, before and after decompression."""
MAX_ROWS = 200_000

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
    rows = rows_of(decompress(body))
    if len(rows) > MAX_ROWS:
        raise BatchTooLarge(f"a batch may hold at most {MAX_ROWS:,} rows: send smaller ones")
    return rows


def rows_of(text: bytes) -> list[Raw]:
    text = text.removeprefix(BOM_UTF8).strip()
    is_array = text.startswith(b"[")
    try:
        return list(decode(_array, text)) if is_array else [decode(_document, text)]
    except BadRow as error:
        if is_array:
            raise BadBatch(f"the array is {error}") from None
    return [line for line in text.split(b"\n") if line.strip()]
