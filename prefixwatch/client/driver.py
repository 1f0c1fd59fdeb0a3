"""Takes a call through its layers to the provider, and queues its record. One for every SDK."""

import inspect
import os
import time
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple

import msgspec

from prefixwatch.client.call import Answer, Call, Layer
from prefixwatch.client.export.exporter import Exporter
from prefixwatch.client.guard import Guard
from prefixwatch.client.labels import as_name, as_tags
from prefixwatch.core.exchange import Exchange, records_of
from prefixwatch.core.fingerprint import Fingerprinter
from prefixwatch.core.record import MAX_TAGS, Record

_observing, _layering = Guard("observing a call"), Guard("running a layer")


@dataclass(frozen=True, slots=True)
class Hook:
    """How a client is watched."""

    exporter: Exporter
    layers: tuple[Layer, ...] = ()
    provider: str | None = None


class Sent(NamedTuple):
    """A request as it went out, and the headers that came back."""

    url: str
    content: bytes | str
    reply_headers: Mapping[str, str]


Ended = Callable[[Answer, float | None], None]
"""Takes the answer, and the `time.time()` of its first chunk if it came in chunks."""


class Adapter(Call):
    """What the driver needs from an SDK. On async clients, `send` and `refusal` are awaited."""

    def send(self) -> Any:
        """Send `body` with `extra_headers`, before any signing, and give the SDK's response."""
        raise NotImplementedError

    def serve(self, answer: Answer) -> Any:
        """The SDK's response for an answer that we already have."""
        raise NotImplementedError

    def refusal(self, response: Any) -> Any:
        """The Answer, if the response is an error; else None."""
        raise NotImplementedError

    def sent(self, response: Any) -> Sent:
        raise NotImplementedError

    def follow(self, response: Any, ended: Ended) -> None:
        """Have `ended` called once, when the caller is done with the response."""
        raise NotImplementedError

    def last_layers(self) -> tuple[Layer, ...]:
        """The adapter's own layers, which run after the user's."""
        return ()

    def undo(self) -> None:
        """Go back to the original request."""
        self.rewritten, self.extra_headers, self.fixes = None, {}, ()

    @property
    def is_changed(self) -> bool:
        return self.rewritten is not None or bool(self.extra_headers)


def drive(hook: Hook, call: Adapter) -> Any:
    steps, value = _steps(hook, call, is_async=False), None
    try:
        while True:
            value = steps.send(value)
    except StopIteration as end:
        return end.value


async def drive_async(hook: Hook, call: Adapter) -> Any:
    steps = _steps(hook, call, is_async=True)
    try:
        value = next(steps)
        while True:
            try:
                result = await value if inspect.isawaitable(value) else value
            except BaseException as error:
                value = steps.throw(error)
            else:
                value = steps.send(result)
    except StopIteration as end:
        return end.value


def _steps(hook: Hook, call: Adapter, is_async: bool) -> Generator[Any, Any, Any]:
    """The course of a call. It yields whatever an async client has to await."""
    call.provider = hook.provider
    entered: list[Layer] = []
    try:
        response = None
        for layer in (*hook.layers, *call.last_layers()):
            entered.append(layer)
            state = call.rewritten, dict(call.extra_headers), call.fixes
            with _layering:
                if answer := (yield layer.before_async(call) if is_async else layer.before(call)):
                    response = call.serve(answer)
                    call.served_by = call.served_by or "cache"
                    break
                continue
            call.rewritten, call.extra_headers, call.fixes = state
        if response is None:
            call.served_by = None
            response = yield from _ask_provider(call, entered)
    except BaseException:
        _tell(entered, call, None)
        raise
    with _observing:
        _follow(hook, call, entered, response)
        return response
    _tell(entered, call, None)
    return response


def _ask_provider(call: Adapter, layers: list[Layer]) -> Generator[Any, Any, Any]:
    call.started = time.time()
    response = yield call.send()
    resend = False
    if call.is_changed:
        with _layering:
            if refusal := (yield call.refusal(response)):
                for layer in layers:
                    resend |= layer.refused(call, refusal)
    if not resend:
        return response
    call.undo()
    call.started = time.time()
    return (yield call.send())


def _tell(layers: list[Layer], call: Call, answer: Answer | None) -> None:
    while layers:
        with _layering:
            layers.pop().after(call, answer)


def _follow(hook: Hook, call: Adapter, layers: list[Layer], response: Any) -> None:
    sent = call.sent(response)

    def ended(answer: Answer, first_chunk: float | None) -> None:
        finished = time.time()
        _tell(layers, call, answer)
        with _observing:
            if answer.status < 300:
                ended = _Ended(hook, call, sent, answer.body, finished, first_chunk)
                hook.exporter.add(ended.records, len(sent.content) + len(answer.body))

    call.follow(response, ended)


class _Ended:
    """The little that a record needs of a call, so that the rest can be freed."""

    def __init__(
        self, hook: Hook, call: Call, sent: Sent, body: bytes, end: float, first: float | None
    ) -> None:
        labels, headers = call.labels, sent.reply_headers
        account = headers.get("anthropic-workspace-id") or headers.get("openai-organization")
        scope = hook.exporter.settings.scope
        self._content, self._fixes, self._served_by = sent.content, call.fixes, call.served_by
        self._exchange = Exchange(
            time=datetime.fromtimestamp(call.started, UTC),
            url=sent.url,
            response=body,
            duration=max(0, round(end - call.started, 4)),
            time_to_first_token=first and max(0, round(first - call.started, 4)),
            provider=as_name(call.provider),
            source=f"{call.sdk}-sdk",
            template=labels.template,
            conversation=labels.conversation,
            task=labels.task,
            tenant=labels.tenant,
            scope=scope or (as_name(f"{call.endpoint.host}/{account}") if account else None),
            tags=as_tags(call.tags | (labels.tags or {})) if call.tags else labels.tags,
        )

    def records(self, fingerprinter: Fingerprinter) -> list[Record]:
        self._exchange.id = os.urandom(12).hex()
        try:
            self._exchange.request = msgspec.json.decode(self._content, type=dict[str, Any])
        except (ValueError, RecursionError):
            self._exchange.request = None  # Its usage counts all the same.
        records = records_of(self._exchange, fingerprinter)
        for record in records:
            record.fixes = tuple(self._fixes[:MAX_TAGS]) or None
            record.served_by = self._served_by
            if self._served_by:
                # The id is that of the call that was stored, and this is no copy of it.
                record.response_id = record.miss_reason = None
        return records
