"""Results that are fetched later: those of batches, and of background responses.

A result's record has the provider's id and time, so fetching it twice counts it once.
"""

from collections import OrderedDict
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping
from datetime import datetime
from io import BytesIO
from typing import Any, NamedTuple
from urllib.parse import urljoin

from prefixwatch.client.exchanges import exchange_of, request_in, scope_of
from prefixwatch.client.guard import Guard
from prefixwatch.client.hook import Hook
from prefixwatch.client.labels import as_name, current_labels
from prefixwatch.core.exchange import records_of
from prefixwatch.core.fingerprint import Fingerprinter
from prefixwatch.core.record import Record
from prefixwatch.core.usage import Json

_PIECE_BYTES = 1 << 20
_reading = Guard("reading a batch result")


class Result(NamedTuple):
    id: str
    time: float | str
    """Unix seconds, or ISO 8601."""
    path: str
    """Where the same call is made outside a batch, which names its format."""
    body: Json
    tier: str | None = "batch"


class _Latest(OrderedDict[str, str]):
    def __setitem__(self, key: str, value: str) -> None:
        super().__setitem__(key, value)
        if len(self) > 10_000:
            self.popitem(last=False)


batch_times = _Latest()
"""When each batch was made, by the name under which its results are fetched."""


class Results:
    def __init__(self, hook: Hook, sdk: str, url: str, headers: Mapping[str, str]) -> None:
        self._hook, self._sdk, self._url, self._headers = hook, sdk, url, headers
        self._labels = current_labels()

    def add_lines(
        self, read: Callable[[Json], Iterable[Result]], lines: bytes, is_one: bool = False
    ) -> None:
        """Queue JSON Lines, or one document, in which `read` finds the results."""

        def records(fingerprinter: Fingerprinter) -> Iterator[Record]:
            for line in [lines] if is_one else BytesIO(lines):
                with _reading:
                    for result in read(request_in(line) or {}):
                        yield from self._records(result, fingerprinter)

        # A file that the app holds whole must not crowd its calls out of the queue.
        self._hook.exporter.add(records, min(len(lines), 2 * _PIECE_BYTES))

    def _records(self, result: Result, fingerprinter: Fingerprinter) -> Iterator[Record]:
        time, url = result.time, urljoin(self._url, result.path)
        start = datetime.fromisoformat(time).timestamp() if isinstance(time, str) else time
        exchange = exchange_of(f"{self._sdk}-results", url, self._labels, start)
        exchange.id, exchange.response = as_name(result.id), result.body
        exchange.provider = as_name(self._hook.provider)
        exchange.scope = scope_of(self._hook.exporter.settings, url, self._headers)
        for record in records_of(exchange, fingerprinter):
            record.tier = result.tier or record.tier
            yield record


def follow_lines(response: Any, take: Callable[[bytes], None], sign: bytes = b"") -> None:
    """Give `take` an httpx response's whole lines as they are read, if it starts with `sign`."""
    lines = _Lines(take, sign)
    if response.is_closed:
        lines.pass_on(response.content)
        return
    read, read_async = response.iter_bytes, response.aiter_bytes

    def iter_bytes(*args: Any, **kwargs: Any) -> Iterator[bytes]:
        del response.iter_bytes, response.aiter_bytes
        try:
            yield from map(lines.feed, read(*args, **kwargs))
        finally:
            lines.pass_on(bytes(lines.pending))

    async def aiter_bytes(*args: Any, **kwargs: Any) -> AsyncIterator[bytes]:
        del response.iter_bytes, response.aiter_bytes
        try:
            async for chunk in read_async(*args, **kwargs):
                yield lines.feed(chunk)
        finally:
            lines.pass_on(bytes(lines.pending))

    response.iter_bytes, response.aiter_bytes = iter_bytes, aiter_bytes


class _Lines:
    def __init__(self, take: Callable[[bytes], None], sign: bytes) -> None:
        self._take, self._sign = take, sign
        self._is_wanted = True
        self.pending = bytearray()

    def feed(self, chunk: bytes) -> bytes:
        if self._is_wanted:
            self.pending += chunk
        if len(self.pending) > _PIECE_BYTES and (b"\n" in chunk or not self._is_signed()):
            end = self.pending.rfind(b"\n") + 1 or len(self.pending)
            self.pass_on(bytes(self.pending[:end]))
            del self.pending[:end]
        return chunk

    def _is_signed(self) -> bool:
        return self._sign in self.pending[:100]

    def pass_on(self, lines: bytes) -> None:
        self._is_wanted = self._is_wanted and self._sign in lines[:100]
        if lines and self._is_wanted:
            self._take(lines)
