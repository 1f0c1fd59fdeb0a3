"""Anthropic's SDK, on every platform.

The hook sits where the SDK's middleware ends: once an attempt, before the request is adapted to
Bedrock or Vertex and signed. Middleware itself would change what Bedrock's raw streams hold.
"""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache, partial
from typing import Any
from urllib.parse import urlencode

from anthropic import _base_client as sdk
from anthropic._compat import model_copy

from prefixwatch.client.call import Answer
from prefixwatch.client.driver import Adapter
from prefixwatch.client.hook import Hook
from prefixwatch.client.sdks.over_httpx import HttpxAdapter, response_for
from prefixwatch.client.sdks.patching import intercept, pass_on_to_copies
from prefixwatch.client.sdks.results import Result, Results, batch_times, follow_lines
from prefixwatch.core.usage import Json, dig

_BATCH = re.compile(r"/messages/batches/([^/]+)(/results)?$")


class AnthropicCall(HttpxAdapter):
    sdk = "anthropic"

    def __init__(self, method: Any, client: Any, options: Any, arguments: dict[str, Any]) -> None:
        url = _joined(client.base_url, options.url)
        if query := {**client.default_query, **options.params}:
            url += ("&" if "?" in url else "?") + urlencode(query, doseq=True)
        super().__init__(client, url, arguments.get("stream", False))
        self.is_async = isinstance(client, sdk.AsyncAPIClient)
        self._method, self._options, self._arguments = method, options, arguments

    @cached_property
    def original(self) -> Json:
        return {**self._options.json_data, **(self._options.extra_json or {})}

    def own_headers(self) -> Mapping[str, str]:
        headers = {**self.client.default_headers, **(self._options.headers or {})}
        return {name: value for name, value in headers.items() if isinstance(value, str)}

    def identity(self) -> str | None:
        if self.client.custom_auth or self.client._client.auth:
            return None
        names = ("api_key", "aws_access_key", "aws_profile", "access_token")
        found = " ".join(str(getattr(self.client, name, None) or "") for name in names).strip()
        return found and f"{found} {getattr(self.client, 'project_id', '')}"

    def send(self) -> Any:
        options = self._options
        if self.is_changed:
            options = model_copy(options)
            options.json_data, options.extra_json = self.body, None
            replaced = {name.lower() for name in self.extra_headers}
            kept = {k: v for k, v in (options.headers or {}).items() if k.lower() not in replaced}
            options.headers = kept | self.extra_headers
        return self._method(self.client, options, **self._arguments)

    def serve(self, answer: Answer) -> Any:
        request = self.client._client.build_request("POST", self.url, json=self.original)
        return response_for(request, answer, self.stream), self._options

    def http(self, response: Any) -> Any:
        return response[0]


@lru_cache(maxsize=256)
def _joined(base: Any, path: str) -> str:
    return path if "://" in path else f"{str(base).rstrip('/')}/{path.lstrip('/')}"


def _adapt(method: Any, client: Any, options: Any, **arguments: Any) -> Adapter | None:
    if options.method.lower() == "post" and options.url.partition("?")[0] == "/v1/messages":
        return AnthropicCall(method, client, options, arguments)
    return None


def _look(hook: Hook, attempt: Any, *_: Any, **__: Any) -> None:
    response = attempt[0]
    url = response.request.url
    if not response.is_success or not (found := _BATCH.search(url.path)):
        return
    # Results carry no time. The SDK fetches the batch just before them, and that has one.
    if not found[2] and response.is_closed:
        batch_times[found[1]] = response.json().get("created_at")
    elif found[2] and (created := batch_times.get(found[1])):
        results = Results(hook, "anthropic", str(url), response.headers)
        follow_lines(response, partial(results.add_lines, partial(_batch_line, created)))


def _batch_line(created: str, line: Json) -> Iterator[Result]:
    if message := dig(line, "result", "message"):
        yield Result(message["id"], created, "/v1/messages", message)


def install() -> None:
    for owner in (sdk.SyncAPIClient, sdk.AsyncAPIClient):
        intercept(owner, "_attempt_request", _adapt, _look)


def holder(client: Any) -> Any:
    """The object that carries a client's hook, or None if this is not one of the SDK's clients."""
    if not isinstance(client, sdk.BaseClient):
        return None
    pass_on_to_copies(type(client))
    return client
