"""Keeps a copy of a response as the caller reads it."""

import re
import time
from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterable, Iterator
from typing import Any, TypeVar

from prefixwatch.client.call import Answer
from prefixwatch.client.driver import Ended
from prefixwatch.client.guard import Guard

Chunk = TypeVar("Chunk")

MAX_BYTES = 32 << 20
"""Of a longer stream only the start and the end are kept, which is where usage is."""

# SDKs stop reading at the last event, so a whole stream need not have been read to its end.
_LAST_EVENT = re.compile(
    rb'(data: ?\[DONE\]|"type": ?"(message_stop|response\.completed)"[^\n]*)\r?\n\s*\Z'
)
_ending = Guard("reading a response")


class Tap:
    def __init__(
        self,
        ended: Ended,
        content_type: str,
        status: int = 200,
        decompress: Callable[[bytes], bytes] = bytes,
    ) -> None:
        self._ended: Ended | None = ended
        self._content_type, self._status, self._decompress = content_type, status, decompress
        self._seen = bytearray()
        self._first: float | None = None
        self._is_cut = False

    def feed(self, chunk: bytes) -> None:
        self._first = self._first or time.time()
        self._seen += chunk
        if len(self._seen) > MAX_BYTES and "event-stream" in self._content_type:
            self._seen[MAX_BYTES // 8 : -MAX_BYTES // 2] = b"\n\n"
            self._is_cut = True

    def end(self, exhausted: bool = False) -> None:
        ended, self._ended = self._ended, None
        if ended is None:
            return
        body, complete = b"", False
        with _ending:
            body = self._decompress(bytes(self._seen))
            last = body.rfind(b"data:")
            complete = not self._is_cut and (exhausted or bool(_LAST_EVENT.search(body, last)))
        self._seen = bytearray()
        ended(Answer(body, self._content_type, self._status, complete), self._first)

    def __del__(self) -> None:
        # A stream that is dropped without being closed was paid for too.
        self.end()

    def through(
        self, chunks: Iterable[Chunk], raw: Callable[[Any], bytes] = bytes
    ) -> Iterator[Chunk]:
        try:
            for chunk in chunks:
                self.feed(raw(chunk))
                yield chunk
            self.end(exhausted=True)
        finally:
            self.end()

    async def through_async(
        self, chunks: AsyncIterable[Chunk], raw: Callable[[Any], bytes] = bytes
    ) -> AsyncIterator[Chunk]:
        try:
            async for chunk in chunks:
                self.feed(raw(chunk))
                yield chunk
            self.end(exhausted=True)
        finally:
            self.end()
