"""Takes a call through its layers to the provider, and queues its record. One for every SDK."""

import inspect
import time
from collections.abc import Callable, Generator, Mapping
from typing import Any, NamedTuple

from prefixwatch.client.call import Answer, Call, Layer
from prefixwatch.client.callbacks.runs import claim_run
from prefixwatch.client.exchanges import exchange_of, request_in, scope_of
from prefixwatch.client.guard import Guard
from prefixwatch.client.hook import Hook
from prefixwatch.client.labels import Labels, as_name, as_tags
from prefixwatch.core.exchange import records_of
from prefixwatch.core.fingerprint import Fingerprinter
from prefixwatch.core.record import MAX_TAGS, PARTIAL, Record

_observing, _layering = Guard("observing a call"), Guard("running a layer")


class Sent(NamedTuple):
    """A request as it went out, and the headers that came back."""

    url: str
    content: bytes | str
    reply_headers: Mapping[str, str]
    status: int = 200


Ended = Callable[[Answer, float | None], None]
"""Takes the answer, and the `time.time()` of its first chunk if it came in chunks."""


class Adapter(Call):
    """What the driver needs from an SDK. On async clients, `send` and `refusal` are awaited."""

    errors: tuple[type[Exception], ...] = ()
    """What `send` raises for a 4xx or 5xx, if it does not return those."""

    def send(self) -> Any:
        """Send `body` with `extra_headers`, before any signing, and give the SDK's response."""
        raise NotImplementedError

    def serve(self, answer: Answer) -> Any:
        """The SDK's response for an answer that we already have."""
        raise NotImplementedError

    def refusal(self, response: Any) -> Any:
        """The Answer, if the response or the exception is a 4xx or 5xx; else None."""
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
    try:
        response = yield call.send()
    except call.errors as error:
        if not (yield from _is_our_fault(call, layers, error)):
            raise
    else:
        if not (call.is_changed and (yield from _is_our_fault(call, layers, response))):
            return response
    call.undo()
    call.started = time.time()
    return (yield call.send())


def _is_our_fault(call: Adapter, layers: list[Layer], response: Any) -> Generator[Any, Any, bool]:
    is_ours = False
    with _layering:
        if call.is_changed and (refusal := (yield call.refusal(response))):
            for layer in layers:
                is_ours |= layer.refused(call, refusal)
    return is_ours


def _tell(layers: list[Layer], call: Call, answer: Answer | None) -> None:
    while layers:
        with _layering:
            layers.pop().after(call, answer)


def _follow(hook: Hook, call: Adapter, layers: list[Layer], response: Any) -> None:
    sent = call.sent(response)
    if sent.status < 300:
        claim_run()
        for layer in () if call.served_by else layers:
            with _layering:
                layer.began(call)

    def ended(answer: Answer, first_chunk: float | None) -> None:
        finished = time.time()
        _tell(layers, call, answer)
        with _observing:
            if answer.status < 300:
                ended = _Ended(hook, call, sent, answer, finished, first_chunk)
                hook.exporter.add(ended.records, len(sent.content) + len(answer.body))

    call.follow(response, ended)


class _Ended:
    """The little that a record needs of a call, so that the rest can be freed."""

    def __init__(
        self, hook: Hook, call: Call, sent: Sent, answer: Answer, end: float, first: float | None
    ) -> None:
        self._hook, self._sent, self._answer = hook, sent, answer
        self._times = call.started, first, end
        self._call = call.sdk, call.provider, call.labels, call.tags, call.fixes, call.served_by

    def records(self, fingerprinter: Fingerprinter) -> list[Record]:
        sdk, provider, labels, tags, fixes, served_by = self._call
        url, content, headers, _ = self._sent
        if tags:
            labels = labels.over(Labels(tags=as_tags(tags)))
        exchange = exchange_of(f"{sdk}-sdk", url, labels, *self._times)
        exchange.request, exchange.response = request_in(content), self._answer.body
        exchange.provider = as_name(provider)
        exchange.scope = scope_of(self._hook.exporter.settings, url, headers)
        records = records_of(exchange, fingerprinter)
        for record in records:
            record.fixes = tuple(fixes[:MAX_TAGS]) or None
            record.served_by = served_by
            if served_by:
                # The id is that of the call that was stored, and this is no copy of it.
                record.response_id = record.miss_reason = None
            if not self._answer.complete and PARTIAL not in (record.flags or ()):
                record.flags = (*(record.flags or ()), PARTIAL)
        return records
