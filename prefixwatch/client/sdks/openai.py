"""OpenAI's SDK: Chat Completions and Responses, on OpenAI, Azure and compatible hosts."""

from collections.abc import Mapping
from typing import Any

import msgspec
import openai as sdk

from prefixwatch.client.call import Answer, Layer
from prefixwatch.client.driver import Adapter, Ended
from prefixwatch.client.sdks.over_httpx import HttpxAdapter, library_of, response_for
from prefixwatch.client.sdks.patching import intercept, pass_on_to_copies
from prefixwatch.client.sdks.stream_usage import ASK_FOR_USAGE, hide_usage
from prefixwatch.core.wire import format_of

_SIGNATURE = ("authorization", "x-amz-date", "x-amz-security-token", "x-amz-content-sha256")


class OpenAICall(HttpxAdapter):
    sdk = "openai"

    def __init__(self, method: Any, client: Any, request: Any, arguments: dict[str, Any]) -> None:
        super().__init__(client, str(request.url), arguments["stream"])
        self.is_async = isinstance(client, sdk.AsyncOpenAI)
        self._method, self._request, self._arguments = method, request, arguments

    def content(self) -> bytes:
        return self._request.content  # type: ignore[no-any-return]

    def own_headers(self) -> Mapping[str, str]:
        return self._request.headers  # type: ignore[no-any-return]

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
        request = self._request
        if not self.is_changed:
            return self._method(self.client, request, **self._arguments)
        headers = request.headers.copy()
        headers.pop("content-length", None)
        headers.update(self.extra_headers)
        is_signed = headers.get("authorization", "").startswith("AWS4")
        for name in _SIGNATURE if is_signed else ():
            headers.pop(name, None)
        content = self.content() if self.rewritten is None else msgspec.json.encode(self.rewritten)
        request = library_of(request).Request(
            "POST", request.url, headers=headers, content=content, extensions=request.extensions
        )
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
        return response_for(self._request, answer, self.stream)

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


def install() -> None:
    for owner in (sdk.OpenAI, sdk.AsyncOpenAI):
        intercept(owner, "_send_request", _adapt)


def holder(client: Any) -> Any:
    if not isinstance(client, sdk.OpenAI | sdk.AsyncOpenAI):
        return None
    pass_on_to_copies(type(client))
    return client
