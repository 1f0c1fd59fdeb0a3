"""A chat stream reports usage only if asked. Ask where that is safe, and hide the extra chunk."""

import re
from collections.abc import AsyncIterator, Iterator
from typing import Any
from urllib.parse import parse_qs, urlsplit

from prefixwatch.client.call import Answer, Call, Layer
from prefixwatch.client.guard import warn_once
from prefixwatch.client.sdks.over_httpx import library_of, relay

_PROVIDERS = {"openai", "azure", "deepseek", "x-ai"}
_ENGINES = {"vllm", "sglang", "ollama", "llama.cpp", "llamacpp", "llama-server", "litellm"}
_FIRST_AZURE_VERSION = "2024-09-01"

_EVENT_END = re.compile(rb"(?<=\n\n)|(?<=\n\r\n)")
_NO_CHOICES = re.compile(rb'"choices": ?\[\]')
_USAGE = re.compile(rb'"usage": ?\{')
_NULL_USAGE = re.compile(rb', ?"usage": ?null')


class _AskForUsage(Layer):
    def __init__(self) -> None:
        self._refusing: set[str] = set()

    def before(self, call: Call) -> None:
        if call.endpoint.host in self._refusing or not _accepts(call):
            return
        body = call.body
        options = body.get("stream_options") or {}
        # Azure refuses the option beside its own data sources.
        if body.get("stream") and not options.get("include_usage") and "data_sources" not in body:
            call.rewritten = body | {"stream_options": options | {"include_usage": True}}
            call.notes[self] = True

    def refused(self, call: Call, answer: Answer) -> bool:
        is_ours = b"stream_options" in answer.body or b"include_usage" in answer.body
        if self in call.notes and is_ours and answer.status in (400, 422):
            self._refusing.add(call.endpoint.host)
            return True
        return False

    def after(self, call: Call, answer: Answer | None) -> None:
        if answer and answer.complete and answer.status < 300 and not _USAGE.search(answer.body):
            warn_once(
                f"streams from {call.endpoint.host} report no usage, so they are not recorded: "
                'pass stream_options={"include_usage": True}, or name the server with provider='
            )


ASK_FOR_USAGE = _AskForUsage()


def _accepts(call: Call) -> bool:
    version = parse_qs(urlsplit(call.url).query).get("api-version", [_FIRST_AZURE_VERSION])[0]
    provider = call.endpoint.provider or (call.provider or "").lower()
    return provider in _PROVIDERS | _ENGINES and version >= _FIRST_AZURE_VERSION


def hide_usage(response: Any) -> None:
    library = library_of(response)
    if response.is_closed:  # A transport that is not the network may have read it already.
        response._content = _without_usage(response.content)
        return
    # Events cannot be taken out of compressed bytes, so the caller gets them decompressed.
    encoding = {"content-encoding": response.headers.pop("content-encoding", "identity")}
    relay(response, _Hiding(lambda stream: library.Response(200, headers=encoding, stream=stream)))


class _Hiding:
    def __init__(self, decoding: Any) -> None:
        self._decoding = decoding
        self._unfinished = b""

    def _pass(self, chunk: bytes) -> bytes:
        data = self._unfinished + chunk
        end = max(data.rfind(b"\n\n") + 2, data.rfind(b"\n\r\n") + 3)
        end = end if end > 2 else 0
        self._unfinished = data[end:]
        return _without_usage(data[:end])

    def through(self, stream: Any) -> Iterator[bytes]:
        for chunk in self._decoding(stream).iter_bytes():
            yield self._pass(chunk)
        yield _without_usage(self._unfinished)

    async def through_async(self, stream: Any) -> AsyncIterator[bytes]:
        async for chunk in self._decoding(stream).aiter_bytes():
            yield self._pass(chunk)
        yield _without_usage(self._unfinished)

    def end(self) -> None:
        pass


def _without_usage(events: bytes) -> bytes:
    events = _NULL_USAGE.sub(b"", events)
    if not _USAGE.search(events):
        return events
    parts = _EVENT_END.split(events)
    return b"".join(e for e in parts if not (_USAGE.search(e) and _NO_CHOICES.search(e)))
