"""Google's google-genai SDK: generateContent and Interactions, on the Gemini API and Vertex.

The SDK sends through httpx, aiohttp or requests, so the hook sits just above those.
"""

import re
from collections.abc import AsyncIterator, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from operator import attrgetter
from typing import Any

import msgspec
from google.genai import _api_client as sdk
from google.genai import client as clients
from google.genai import errors

from prefixwatch.client.call import Answer
from prefixwatch.client.driver import Adapter, Ended, Sent
from prefixwatch.client.exchanges import request_in, snapshot
from prefixwatch.client.hook import Hook
from prefixwatch.client.imports import when_imported
from prefixwatch.client.sdks.over_httpx import RequestAdapter
from prefixwatch.client.sdks.patching import intercept
from prefixwatch.client.sdks.results import Result, Results, batch_times
from prefixwatch.client.sdks.tap import Tap
from prefixwatch.core.usage import Json, dig

_GENERATE = re.compile(r":(stream)?generateContent(\?|$)", re.IGNORECASE)
_BATCH = re.compile(r"/batches/[^/?]+(\?|$)")
_EVENTS = "text/event-stream"


class GenerateCall(Adapter):
    sdk = "google-genai"
    errors = (errors.APIError,)

    def __init__(self, method: Any, client: Any, request: Any, stream: bool, **options: Any):
        super().__init__(client, request.url, stream)
        self._method, self._request, self._options = method, request, options

    @cached_property
    def original(self) -> Json:
        return self._request.data  # type: ignore[no-any-return]

    def content(self) -> bytes:
        return snapshot(self.original)

    def own_headers(self) -> Mapping[str, str]:
        return self._request.headers  # type: ignore[no-any-return]

    def identity(self) -> str | None:
        # On Vertex the token is added after this point.
        return "" if self.client.api_key else None

    def send(self) -> Any:
        request = self._request
        if self.is_changed:
            request = replace(request, data=self.body, headers=self.headers | self.extra_headers)
        return self._method(self.client, request, self.stream, **self._options)

    def serve(self, answer: Answer) -> Any:
        text = answer.body.decode()
        events = [re.sub(r"(?m)^data: ?", "", event) for event in text.split("\n\n") if event]
        headers = {"content-type": answer.content_type}
        return sdk.HttpResponse(headers, events if self.stream else [text])

    def refusal(self, response: Any) -> Any:
        if isinstance(response, errors.APIError):
            return Answer(msgspec.json.encode(response.details), status=response.code)
        return None

    def sent(self, response: Any) -> Sent:
        return Sent(self.url, snapshot(self.body), response.headers)

    def follow(self, response: Any, ended: Ended) -> None:
        parts = response.response_stream
        if not isinstance(parts, list):
            _tap_events(response, Tap(ended, _EVENTS))
        elif self.stream:
            ended(Answer(b"".join(map(_event, parts)), _EVENTS), None)
        else:
            ended(Answer(parts[0].encode()), None)


def _event(data: str) -> bytes:
    return b"data: " + data.replace("\n", "\ndata: ").encode() + b"\n\n"


def _tap_events(response: Any, tap: Tap) -> None:
    def read() -> Iterator[str]:
        del response._iter_response_stream, response._aiter_response_stream
        return tap.through(response._iter_response_stream(), _event)

    def read_async() -> AsyncIterator[str]:
        del response._iter_response_stream, response._aiter_response_stream
        return tap.through_async(response._aiter_response_stream(), _event)

    response._iter_response_stream, response._aiter_response_stream = read, read_async


class InteractionCall(RequestAdapter):
    sdk = "google-genai"

    def __init__(self, method: Any, resource: Any, arguments: dict[str, Any]) -> None:
        super().__init__(resource._api_client, arguments["request"], arguments.get("stream", False))
        self.is_async = method.__name__.endswith("_async")
        self._send = partial(method, resource, **arguments)

    def identity(self) -> str | None:
        return self.client.api_key  # type: ignore[no-any-return]

    def send(self) -> Any:
        return self._send(request=self.request())


def _adapt(method: Any, client: Any, http_request: Any, stream: bool = False, **more: Any) -> Any:
    if _GENERATE.search(http_request.url) and isinstance(http_request.data, dict):
        return GenerateCall(method, client, http_request, stream, **more)
    return None


def _adapt_interaction(method: Any, resource: Any, **arguments: Any) -> Adapter | None:
    request = arguments["request"]
    if request.method == "POST" and request.url.path.endswith("/interactions"):
        return InteractionCall(method, resource, arguments)
    return None


def _look_at_batch(
    hook: Hook, response: Any, client: Any, http_request: Any, *_: Any, **__: Any
) -> None:
    if http_request.method.lower() != "get" or not _BATCH.search(http_request.url):
        return
    body = response.response_stream[0].encode()
    if b'"responsesFile"' not in body:
        results = Results(hook, "google-genai", http_request.url, {})
        results.add_lines(_inlined_results, body, is_one=True)
    elif file := dig(batch := request_in(body), "metadata", "output", "responsesFile"):
        batch_times[file] = dig(batch, "metadata", "createTime")


def _inlined_results(batch: Json) -> Iterator[Result]:
    lines = dig(batch, "metadata", "output", "inlinedResponses", "inlinedResponses")
    for number, line in enumerate(lines or ()):
        created = batch["metadata"]["createTime"]
        yield from _batch_line(batch["name"], created, {"key": number} | line)


def _batch_line(batch: str, created: str, line: Json) -> Iterator[Result]:
    if response := line.get("response"):
        name = response.get("responseId") or f"{batch}/{line['key']}"
        yield Result(name, created, "/batch:generateContent", response)


def _look_at_file(hook: Hook, content: Any, client: Any, path: str, **_: Any) -> None:
    file = path.partition(":download")[0]
    if content and (created := batch_times.get(file)):
        results = Results(hook, "google-genai", client._http_options.base_url, {})
        results.add_lines(partial(_batch_line, file, created), content)


def install() -> None:
    for name in ("_request_once", "_async_request_once"):
        intercept(sdk.BaseApiClient, name, _adapt, _look_at_batch)
    for name in ("download_file", "async_download_file"):
        intercept(sdk.BaseApiClient, name, lambda *_, **__: None, _look_at_file)
    when_imported("google.genai._gaos.google_genai", _install_interactions)


def _install_interactions() -> None:
    from google.genai._gaos import google_genai as resources

    for owner, name in (
        (resources.GeminiNextGenInteractions, "do_request"),
        (resources.AsyncGeminiNextGenInteractions, "do_request_async"),
    ):
        intercept(owner, name, _adapt_interaction, holder=attrgetter("_api_client"))


def holder(client: Any) -> Any:
    return client._api_client if isinstance(client, clients.Client | clients.AsyncClient) else None
