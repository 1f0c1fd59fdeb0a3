"""A file being imported, and the bookmark that lets the next import start where this one ends."""

import gzip
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import IO, Any, cast

import msgspec
from xxhash import xxh3_64

from prefixwatch.core.usage import Json

MAX_LINE_BYTES = 64 << 20

_MAX_WHOLE_BYTES = 1 << 30
_HEAD_BYTES = 64 << 10
_SAMPLED_LINES = 50


class BadFile(ValueError):
    """A file that cannot be read any further."""


class Bookmark(msgspec.Struct):
    size: int = -1
    modified: int = 0
    offset: int = 0
    line: int = 0
    checksum: int = 0
    """Of the bytes before `offset`, to tell a file that grew from one that was edited."""
    notes: dict[str, Any] = {}
    """Whatever the importer needs in order to go on from `offset`."""


class InputFile:
    def __init__(self, path: Path, bookmark: Bookmark | None = None) -> None:
        self.path = path
        self.bookmark = bookmark or Bookmark()
        self.line_is_unfinished = False
        """The latest line had no ending, so it may still be being written."""

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The content, decompressed."""
        with self.path.open("rb", buffering=1 << 18) as raw:
            is_gzip = cast(Any, raw).peek(2)[:2] == b"\x1f\x8b"
            yield cast(IO[bytes], gzip.GzipFile(fileobj=raw)) if is_gzip else raw

    @cached_property
    def head(self) -> bytes:
        with self.open() as content:
            return content.read(_HEAD_BYTES).removeprefix(BOM_UTF8).lstrip()

    def has_keys(self, *names: str) -> bool:
        """Whether these JSON keys are near the start, at any depth and in any layout."""
        return all(re.search(rb'"%b"\s*:' % name.encode(), self.head) for name in names)

    def whole(self) -> bytes:
        """All of the content, for a format that cannot be read a line at a time."""
        with self.open() as content:
            text = content.read(_MAX_WHOLE_BYTES + 1)
        if len(text) > _MAX_WHOLE_BYTES:
            raise BadFile("a file of this kind may be at most 1 GiB: split it")
        return text.removeprefix(BOM_UTF8)

    def sample(self) -> Iterator[Json]:
        """The JSON objects among the first lines."""
        with self.open() as content:
            for line in islice(iter(lambda: content.readline(MAX_LINE_BYTES), b""), _SAMPLED_LINES):
                with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                    yield msgspec.json.decode(line.removeprefix(BOM_UTF8), type=Json)

    def resume(self) -> Iterator[tuple[int, bytes]]:
        """Number and text of each line past the bookmark, which moves along.

        Call this before reading `bookmark.notes`: an edited file starts afresh.
        """
        checksum = xxh3_64()
        left = self.bookmark.offset
        with self.open() as content:
            while left and (chunk := content.read(min(left, 1 << 20))):
                checksum.update(chunk)
                left -= len(chunk)
        if checksum.intdigest() != self.bookmark.checksum:
            self.bookmark, checksum = Bookmark(), xxh3_64()
        return self._lines(checksum)

    def _lines(self, checksum: xxh3_64) -> Iterator[tuple[int, bytes]]:
        bookmark = self.bookmark
        with self.open() as content:
            content.seek(bookmark.offset)
            while line := content.readline(MAX_LINE_BYTES + 1):
                number = bookmark.line + 1
                if len(line) > MAX_LINE_BYTES:
                    raise BadFile(f"line {number} is longer than {MAX_LINE_BYTES >> 20} MiB")
                self.line_is_unfinished = not line.endswith(b"\n")
                if not self.line_is_unfinished:
                    checksum.update(line)
                    bookmark.offset += len(line)
                    bookmark.line = number
                line = line.removeprefix(BOM_UTF8)
                if line.strip():
                    yield number, line
                if self.line_is_unfinished:
                    break
        bookmark.checksum = checksum.intdigest()
