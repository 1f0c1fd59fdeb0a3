"""What the SDKs that are built on httpx2, or on httpx, have in common."""

import sys
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import suppress
from datetime import timedelta
from functools import cache, partial
from typing import Any

import msgspec

from prefixwatch.client.call import Answer
from prefixwatch.client.driver import Adapter, Ended, Sent
from prefixwatch.client.sdks.tap import Tap


class HttpxAdapter(Adapter):
    is_async = False

    def http(self, response: Any) -> Any:
        """The httpx response in what the SDK's method returns."""
        return response

    def refusal(self, response: Any) -> Any:
        http = self.http(response)
        if http.status_code < 400:
            return None

        async def read() -> Answer:
            return _answer(http, await http.aread())

        return read() if self.is_async else _answer(http, http.read())

    def sent(self, response: Any) -> Sent:
        http = self.http(response)
        request = http.history[0].request if http.history else http.request
        return Sent(str(request.url), request.content, http.headers, http.status_code)

    def follow(self, response: Any, ended: Ended) -> None:
        follow(self.http(response), ended)


class RequestAdapter(HttpxAdapter):
    """For a hook that sits where the httpx request has been built."""

    def __init__(self, client: Any, request: Any, stream: bool) -> None:
        super().__init__(client, str(request.url), stream)
        self._request = request

    def content(self) -> bytes:
        return self._request.content  # type: ignore[no-any-return]

    def own_headers(self) -> Mapping[str, str]:
        return self._request.headers  # type: ignore[no-any-return]

    def request(self) -> Any:
        """The request to send, with the layers' changes."""
        request = self._request
        if not self.is_changed:
            return request
        headers = request.headers.copy()
        headers.pop("content-length", None)
        headers.update(self.extra_headers)
        content = self.content() if self.rewritten is None else msgspec.json.encode(self.rewritten)
        return library_of(request).Request(
            "POST", request.url, headers=headers, content=content, extensions=request.extensions
        )

    def serve(self, answer: Answer) -> Any:
        return response_for(self._request, answer, self.stream)


class Relay:
    """A response's byte stream, passed through a tap or anything else of that shape."""

    def __init__(self, stream: Any, tap: Any) -> None:
        self._stream, self._tap = stream, tap

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_stream"), name)

    def __iter__(self) -> Iterator[bytes]:
        return self._tap.through(self._stream)  # type: ignore[no-any-return]

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self._tap.through_async(self._stream)  # type: ignore[no-any-return]

    def close(self) -> None:
        self._tap.end()
        self._stream.close()

    async def aclose(self) -> None:
        self._tap.end()
        await self._stream.aclose()


def library_of(thing: Any) -> Any:
    """httpx2 or httpx, whichever a request or a response comes from."""
    return sys.modules[type(thing).__mro__[-2].__module__.partition(".")[0]]


def relay(response: Any, tap: Any) -> None:
    library = library_of(response)
    kinds = (library.SyncByteStream, library.AsyncByteStream)
    bases = tuple(kind for kind in kinds if isinstance(response.stream, kind))
    response.stream = _relay_class(bases)(response.stream, tap)


@cache
def _relay_class(bases: tuple[type, ...]) -> type:
    return type("Relay", (Relay, *bases), {})


def follow(response: Any, ended: Ended) -> None:
    if response.is_closed:
        ended(_answer(response, response.content), None)
        return
    headers = response.headers
    decompress = partial(_decompress, library_of(response), headers.get("content-encoding"))
    relay(response, Tap(ended, headers.get("content-type", ""), response.status_code, decompress))


def response_for(request: Any, answer: Answer, stream: bool) -> Any:
    library = library_of(request)
    body = {"stream": library.ByteStream(answer.body)} if stream else {"content": answer.body}
    headers = {"content-type": answer.content_type}
    response = library.Response(answer.status, headers=headers, request=request, **body)
    response.elapsed = timedelta()
    return response


def _answer(response: Any, body: bytes) -> Answer:
    return Answer(body, response.headers.get("content-type", ""), response.status_code)


def _decompress(library: Any, encoding: str | None, raw: bytes) -> bytes:
    if not encoding:
        return raw
    headers, body = {"content-encoding": encoding}, bytearray()
    # A stream that was cut short still gives what came before the cut.
    with suppress(library.DecodingError):
        for chunk in library.Response(200, headers=headers, content=iter([raw])).iter_bytes():
            body += chunk
    return bytes(body)
