"""Reads a provider's usage API, page by page, at the pace that it allows."""

import hashlib
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import httpx
import msgspec

from prefixwatch.collector.polls.vendor import Query, Vendor
from prefixwatch.collector.rows import BadRow, decode
from prefixwatch.core.bucket import Bucket, Report
from prefixwatch.core.clock import to_micros
from prefixwatch.core.display import printable
from prefixwatch.core.retry_after import seconds_to_wait
from prefixwatch.core.usage import Json

_ATTEMPTS = 5
_LONGEST_WAIT = 120
_TIMEOUT = httpx.Timeout(60, connect=10)

Pause = Callable[[float], None]
"""Called before each request, with the seconds to wait. It may raise, to end a poll."""


class PollError(Exception):
    """A poll that failed. The message is for the user, and holds no secret."""

    def __init__(self, message: str, status: int | None = None, retry_after: float = 0) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after


class _Page(msgspec.Struct):
    data: list[Json]
    has_more: bool = False
    next_page: str | None = None


_page = msgspec.json.Decoder(_Page)


class AdminApi:
    def __init__(self, vendor: Vendor, key: str, url: str, pause: Pause = time.sleep) -> None:
        if not (key.isascii() and key.isprintable()):
            raise PollError(f"{vendor.key_variable} holds characters that no key has")
        self.vendor = vendor
        self.reader = hashlib.sha256(key.encode()).hexdigest()[:8]
        """Tells keys apart, since each may be of another organisation."""
        self._key = key
        self._pause = pause
        headers = vendor.credentials(key) | {"user-agent": "prefixwatch"}
        base = url.rstrip("/").removesuffix("/v1")
        self._client = httpx.Client(base_url=base, headers=headers, timeout=_TIMEOUT)

    def close(self) -> None:
        self._client.close()

    def buckets(self, report: Report, query: Query, since: int) -> Iterator[Bucket]:
        """In order of time, each whole, even if its lines came on two pages."""
        held: Bucket | None = None
        try:
            for given in self._items(query, since):
                bucket = self.vendor.read_bucket(report, given)
                bucket.reader = self.reader
                if held and held.start == bucket.start:
                    bucket.lines += held.lines
                elif held and to_micros(held.start) > to_micros(bucket.start):
                    raise BadRow("its buckets are out of order")
                elif held:
                    yield held
                held = bucket
        except BadRow as error:
            raise PollError(f"{self.vendor.title}'s reply cannot be read: {error}") from None
        if held:
            yield held

    def _items(self, query: Query, since: int) -> Iterator[Json]:
        params = {**query.params, **self.vendor.starting(since)}
        followed: set[str | None] = {None}
        while True:
            page = decode(_page, self._get(query, params))
            yield from page.data
            if not page.has_more:
                return
            if page.next_page in followed:
                raise BadRow("it has more, but names no new page")
            followed.add(page.next_page)
            params["page"] = page.next_page

    def _get(self, query: Query, params: dict[str, Any]) -> bytes:
        wait = 0.0
        for attempt in range(_ATTEMPTS):
            self._pause(wait)
            try:
                reply = self._client.get(query.path, params=params, headers=query.headers)
            except httpx.HTTPError as error:
                host = self._client.base_url.host
                failure = PollError(f"cannot reach {host} ({type(error).__name__})")
            else:
                if reply.is_success:
                    return reply.content
                failure = self._refusal(reply)
            is_passing = failure.status in (None, 408, 429) or (failure.status or 0) >= 500
            wait = max(failure.retry_after, 2**attempt / 2)
            if not is_passing or wait > _LONGEST_WAIT:
                break
        raise failure

    def _refusal(self, reply: httpx.Response) -> PollError:
        status, vendor = reply.status_code, self.vendor
        message = f"{vendor.title} answered HTTP {status}"
        wait = seconds_to_wait(reply.headers.get("retry-after", ""))
        if status in (401, 403):
            # The provider's own words may quote a part of the key.
            message += f": {vendor.key_variable} must hold an admin key that may read usage"
        elif status == 429:
            message += ": too many requests" + (f", wait {wait:.0f} s" if wait >= 1 else "")
        else:
            with suppress(ValueError, LookupError, TypeError):
                said = str(reply.json()["error"]["message"]).replace(self._key, "[the key]")
                message += f": {printable(said[:300])}"
        return PollError(message, status, wait)
