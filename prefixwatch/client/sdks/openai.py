"""OpenAI's SDK: Chat Completions and Responses, on OpenAI, Azure and compatible hosts."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import openai as sdk

from prefixwatch.client.call import Answer, Layer
from prefixwatch.client.driver import Adapter, Ended
from prefixwatch.client.hook import Hook
from prefixwatch.client.sdks.over_httpx import RequestAdapter
from prefixwatch.client.sdks.patching import intercept, pass_on_to_copies
from prefixwatch.client.sdks.results import Result, Results, follow_lines
from prefixwatch.client.sdks.stream_usage import ASK_FOR_USAGE, hide_usage
from prefixwatch.core.usage import Json, dig
from prefixwatch.core.wire import format_of

_SIGNATURE = ("authorization", "x-amz-date", "x-amz-security-token", "x-amz-content-sha256")


class OpenAICall(RequestAdapter):
    sdk = "openai"

    def __init__(self, method: Any, client: Any, request: Any, arguments: dict[str, Any]) -> None:
        super().__init__(client, request, arguments["stream"])
        self.is_async = isinstance(client, sdk.AsyncOpenAI)
        self._method, self._arguments = method, arguments

    def identity(self) -> str | None:
        is_hidden = (
            getattr(self.client, "_workload_identity_auth", None) or self.client._client.auth
        )
        return None if is_hidden else ""

    def last_layers(self) -> tuple[Layer, ...]:
        is_chat = self.endpoint.path.endswith("/chat/completions")
        return (ASK_FOR_USAGE,) if self.stream and is_chat else ()

    def undo(self) -> None:
        super().undo()
        self.notes.pop(ASK_FOR_USAGE, None)

    def send(self) -> Any:
        request = self.request()
        is_signed = self.is_changed and request.headers.get("authorization", "").startswith("AWS4")
        for name in _SIGNATURE if is_signed else ():
            request.headers.pop(name, None)
        signing = self.client._prepare_request(request) if is_signed else None

        async def send_when_signed(signing: Any) -> Any:
            await signing
            return await self._method(self.client, request, **self._arguments)

        if signing:
            return send_when_signed(signing)
        return self._method(self.client, request, **self._arguments)

    def serve(self, answer: Answer) -> Any:
        # A stored stream holds the usage chunk, whether or not this caller would get one.
        for layer in self.last_layers():
            layer.before(self)
        return super().serve(answer)

    def follow(self, response: Any, ended: Ended) -> None:
        super().follow(response, ended)
        if ASK_FOR_USAGE in self.notes and response.is_success:
            hide_usage(response)


def _adapt(method: Any, client: Any, request: Any, **arguments: Any) -> Adapter | None:
    path = request.url.path
    # Threads and conversations have a `/messages` too.
    if request.method == "POST" and not path.endswith("/messages") and format_of(path, {}):
        return OpenAICall(method, client, request, arguments)
    return None


def _look(hook: Hook, response: Any, client: Any, request: Any, **_: Any) -> None:
    path = request.url.path
    if request.method != "GET" or not response.is_success:
        return
    results = Results(hook, "openai", str(request.url), response.headers)
    if re.search(r"/files/[^/]+/content$", path):
        follow_lines(response, partial(results.add_lines, _batch_line), b'"batch_req_')
    elif re.search(r"/responses/[^/]+$", path) and response.is_closed:
        results.add_lines(_background_response, response.content, is_one=True)


def _batch_line(line: Json) -> Iterator[Result]:
    body = dig(line, "response", "body")
    if isinstance(body, dict) and (created := body.get("created") or body.get("created_at")):
        path = "/responses" if body.get("object") == "response" else "/chat/completions"
        yield Result(line["id"], created, path, body)


def _background_response(body: Json) -> Iterator[Result]:
    if body.get("background") and body.get("status") not in ("queued", "in_progress"):
        yield Result(body["id"], body["created_at"], "/responses", body, tier=None)


def install() -> None:
    for owner in (sdk.OpenAI, sdk.AsyncOpenAI):
        intercept(owner, "_send_request", _adapt, _look)


def holder(client: Any) -> Any:
    if not isinstance(client, sdk.OpenAI | sdk.AsyncOpenAI):
        return None
    pass_on_to_copies(type(client))
    return client
