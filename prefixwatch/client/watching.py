"""Observes an Anthropic client through the SDK's own middleware."""

import os
import uuid
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import Any

import anthropic
import httpx2

from prefixwatch.client.exporter import exporter_for
from prefixwatch.client.labels import current_template
from prefixwatch.core.exchange import Exchange


def watch(client: anthropic.Anthropic) -> anthropic.Anthropic:
    """A copy of the client that reports the usage of each call."""
    secret = os.environ.get("PREFIXWATCH_HASH_KEY") or os.environ.get("PREFIXWATCH_TOKEN")
    exporter = exporter_for(os.environ.get("PREFIXWATCH_URL") or "http://127.0.0.1:8640", secret)

    def observe(request: Any, call_next: Callable[[Any], Any]) -> Any:
        start, template = datetime.now(UTC), current_template.get()
        response = call_next(request)
        http = response.http_response

        def report(body: bytes) -> None:
            exchange = Exchange(
                id=uuid.uuid4().hex,
                time=start,
                url=str(http.request.url),
                status=http.status_code,
                response=body,
                source="anthropic-sdk",
                template=template,
            )
            exporter.add(exchange, http.request.content)

        if request.path.endswith("/messages"):
            if http.is_stream_consumed:
                report(http.content)
            else:
                http.stream = _Tee(http.stream, http.headers, report)
        return response

    return client.with_middleware(observe)


class _Tee(httpx2.SyncByteStream):
    def __init__(
        self, stream: Any, headers: httpx2.Headers, report: Callable[[bytes], None]
    ) -> None:
        self._stream, self._headers, self._report = stream, headers, report
        self._seen = bytearray()

    def __iter__(self) -> Iterator[bytes]:
        for chunk in self._stream:
            self._seen += chunk
            yield chunk

    def close(self) -> None:
        self._stream.close()
        try:
            body = httpx2.Response(200, headers=self._headers, content=bytes(self._seen)).content
        except httpx2.DecodingError:
            return
        self._report(body)
