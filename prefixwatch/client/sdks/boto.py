"""boto3's bedrock-runtime: Converse and InvokeModel. The hook sits before the request is signed."""

import inspect
import os
from collections.abc import Iterator, Mapping
from io import BytesIO
from typing import Any

import msgspec
from botocore.awsrequest import AWSResponse
from botocore.client import BaseClient
from botocore.endpoint import convert_to_response_dict
from urllib3 import HTTPResponse

from prefixwatch.client.call import Answer
from prefixwatch.client.driver import Adapter, Ended, Sent
from prefixwatch.client.sdks.patching import intercept
from prefixwatch.client.sdks.tap import Tap

_SERVICE = "bedrock-runtime"
_OPERATIONS = ("Converse", "ConverseStream", "InvokeModel", "InvokeModelWithResponseStream")


class BotoCall(Adapter):
    sdk = "boto3"

    def __init__(self, method: Any, client: Any, operation: Any, request: Any, context: Any):
        super().__init__(client, request["url"], operation.has_event_stream_output)
        self._method, self._operation, self._request = method, operation, request
        self._context, self._content = context, _bytes_of(request["body"])

    def content(self) -> bytes:
        return self._content

    def own_headers(self) -> Mapping[str, str]:
        return self._request["headers"]  # type: ignore[no-any-return]

    def identity(self) -> str | None:
        credentials = self.client._get_credentials()
        token = os.environ.get("AWS_BEARER_TOKEN_BEDROCK", "")
        return (credentials.access_key if credentials else "") + token or None

    def send(self) -> Any:
        request = self._request
        if self.is_changed:
            body = self._content if self.rewritten is None else msgspec.json.encode(self.rewritten)
            request = request | {"body": body, "headers": self.headers | self.extra_headers}
        self._sent = request["body"] if self.is_changed else self._content
        return self._method(self.client, self._operation, request, self._context)

    def serve(self, answer: Answer) -> Any:
        self._sent = self._content
        headers = {"content-type": answer.content_type}
        raw = HTTPResponse(BytesIO(answer.body), preload_content=False)
        http = AWSResponse(self.url, answer.status, headers, raw)
        protocol = self._operation.service_model.resolved_protocol
        parser = self.client._endpoint._response_parser_factory.create_parser(protocol)
        received = convert_to_response_dict(http, self._operation)
        parsed = parser.parse(received, self._operation.output_shape)
        parsed["ResponseMetadata"]["RetryAttempts"] = 0
        return http, parsed

    def refusal(self, response: Any) -> Any:
        return _answer(response[0]) if response[0].status_code >= 400 else None

    def sent(self, response: Any) -> Sent:
        return Sent(self.url, self._sent, {}, response[0].status_code)

    def follow(self, response: Any, ended: Ended) -> None:
        http, parsed = response
        body = parsed.get("stream") or parsed.get("body")
        if body is None:
            ended(_answer(http), None)
            return
        # InvokeModel's body is read at the caller's leisure, so its first chunk tells nothing.
        told: Ended = ended if self.stream else lambda answer, _: ended(answer, None)
        tap = Tap(told, http.headers.get("content-type", ""), http.status_code)
        body._raw_stream = _Relay(body._raw_stream, tap)


def _answer(http: Any) -> Answer:
    return Answer(http.content, http.headers.get("content-type", ""), http.status_code)


def _bytes_of(body: Any) -> bytes:
    if isinstance(body, str):
        return body.encode()
    if not hasattr(body, "read"):
        return bytes(body)
    start = body.tell()
    content = body.read()
    body.seek(start)
    return _bytes_of(content)


class _Relay:
    """A urllib3 response, read through a tap."""

    def __init__(self, raw: Any, tap: Tap) -> None:
        self._raw, self._tap = raw, tap

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_raw"), name)

    def _seen(self, data: bytes, is_all: bool = False) -> bytes:
        self._tap.feed(data)
        if is_all or self._raw.isclosed():
            self._tap.end(exhausted=True)
        return data

    def stream(self, *args: Any, **kwargs: Any) -> Iterator[bytes]:
        return self._tap.through(self._raw.stream(*args, **kwargs))

    def read(self, amt: int | None = None, *args: Any, **kwargs: Any) -> bytes:
        return self._seen(self._raw.read(amt, *args, **kwargs), is_all=amt is None)

    def readinto(self, buffer: Any) -> int:
        size: int = self._raw.readinto(buffer)
        self._seen(bytes(memoryview(buffer)[:size]))
        return size

    def readlines(self, *args: Any) -> list[bytes]:
        lines: list[bytes] = self._raw.readlines(*args)
        self._seen(b"".join(lines))
        return lines

    def __iter__(self) -> Iterator[bytes]:
        return self._tap.through(self._raw)

    def close(self) -> None:
        self._tap.end()
        self._raw.close()


def _adapt(method: Any, client: Any, operation: Any, request: Any, context: Any) -> Adapter | None:
    if operation.name in _OPERATIONS and operation.service_model.service_name == _SERVICE:
        return BotoCall(method, client, operation, request, context)
    return None


def install() -> None:
    intercept(BaseClient, "_make_request", _adapt)


def holder(client: Any) -> Any:
    is_bedrock = (
        isinstance(client, BaseClient) and client.meta.service_model.service_name == _SERVICE
    )
    # aiobotocore's clients are of the same class, and send in a way of their own.
    return client if is_bedrock and not inspect.iscoroutinefunction(client._make_request) else None
