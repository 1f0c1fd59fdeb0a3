"""A callback for LiteLLM, as a library or as a proxy. Only counts and fingerprints leave it."""

import time
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

import litellm
from litellm.integrations.custom_logger import CustomLogger
from msgspec.structs import replace

from prefixwatch.client.callbacks.runs import Run, claim_run, labels_in, open_run
from prefixwatch.client.exchanges import exchange_of, request_in, snapshot
from prefixwatch.client.guard import Guard
from prefixwatch.client.hook import Hook
from prefixwatch.client.labels import Labels, as_name
from prefixwatch.client.watching import hook_for_callback
from prefixwatch.core.exchange import fingerprint_of, records_from
from prefixwatch.core.fingerprint import Fingerprinter
from prefixwatch.core.hosts import endpoint_of, maker_of
from prefixwatch.core.record import Record
from prefixwatch.core.usage import Json, Reply, dig
from prefixwatch.core.wire import chat, format_of, responses
from prefixwatch.core.wire.framing import read_events

_observing = Guard("observing a LiteLLM call")
FIXES = "prefixwatch_fixes"
_CALL = "prefixwatch_call"
_CALL_TYPES = ("completion", "responses", "messages", "generate_content", "generate_content_stream")


class Note:
    """Kept among LiteLLM's details of the call, which other callbacks copy and print."""

    def __deepcopy__(self, _: object) -> Self:
        return self


@dataclass(slots=True, repr=False)
class _Call(Note):
    run: Run
    url: str
    content: bytes
    start: float


class LiteLLMCallback(CustomLogger):  # type: ignore[misc]
    @cached_property
    def _hook(self) -> Hook | None:
        # Not at import: a proxy sets its environment from its config file.
        return hook_for_callback()

    def log_pre_api_call(self, model: str, messages: Any, kwargs: Json) -> None:
        with _observing:
            if not self._hook or not str(kwargs.get("call_type")).endswith(_CALL_TYPES):
                return
            sent = kwargs["additional_args"]
            url = sent["api_base"] if isinstance(sent.get("api_base"), str) else ""
            _close(kwargs)  # That of an earlier attempt.
            fixes = tuple(map(str, kwargs.get(FIXES, ())))
            run = Run(self._hook, labels_of(kwargs), fixes=fixes)
            # LangChain's callback may have a run open for this call, and must not record it too.
            claim_run()
            if _uses_openai_sdk(kwargs, url):
                open_run(run)
            content = snapshot(sent.get("complete_input_dict"))
            kwargs[_CALL] = _Call(run, url, content, time.time())

    def log_success_event(self, kwargs: Json, response_obj: Any, *_: Any, **__: Any) -> None:
        call = _close(kwargs)
        if call is None or call.run.is_claimed:
            return
        with _observing:
            original = kwargs.get("original_response")
            body = original if isinstance(original, str | bytes) else b""
            first = kwargs.get("completion_start_time") if kwargs.get("stream") else None
            times = call.start, first and first.timestamp(), kwargs["end_time"].timestamp()
            names = as_name(kwargs.get("custom_llm_provider")), str(kwargs.get("model"))
            work = partial(_records, call, times, *names, body, own_reply(kwargs, response_obj))
            call.run.hook.exporter.add(work, len(call.content) + len(body))

    async def async_log_success_event(self, *args: Any, **kwargs: Any) -> None:
        self.log_success_event(*args, **kwargs)

    def log_failure_event(self, kwargs: Json, *_: Any, **__: Any) -> None:
        _close(kwargs)

    async def async_log_failure_event(self, kwargs: Json, *_: Any, **__: Any) -> None:
        _close(kwargs)


litellm_callback = LiteLLMCallback()


def register(callback: LiteLLMCallback = litellm_callback) -> None:
    """Add the callback to each of LiteLLM's lists, as apps replace one list or another."""
    names = ("callbacks", "input_callback", "success_callback", "_async_success_callback")
    for name in names:
        if callback not in getattr(litellm, name):
            getattr(litellm, name).append(callback)


def _close(details: Json) -> _Call | None:
    call: _Call | None = details.pop(_CALL, None)
    if call:
        call.run.waiting = 0
    return call


def _uses_openai_sdk(details: Json, url: str) -> bool:
    """LiteLLM reports the whole URL only of the requests that it sends itself."""
    providers = ("openai", "custom_openai", "azure", *litellm.openai_compatible_providers)
    is_whole = format_of(endpoint_of(url).path, {}) is not None
    return not is_whole and details.get("custom_llm_provider") in providers


def labels_of(details: Json) -> Labels:
    given = details.get("litellm_params") or {}
    metadata = (given.get("metadata") or {}) | (given.get("litellm_metadata") or {})
    metadata = (metadata.get("requester_metadata") or {}) | metadata
    return labels_in(metadata, Labels(tenant=as_name(metadata.get("user_api_key_team_alias"))))


def own_reply(details: Json, response: Any) -> Reply | None:
    """The usage as LiteLLM gives it, in OpenAI's form. For a stream it keeps no other."""
    reported = dig(details, "standard_logging_object", "metadata", "usage_object") or {}
    usage = chat.read_usage(reported) or responses.read_usage(reported)
    response_id = as_name(getattr(response, "id", None))
    return Reply(usage=usage, response_id=response_id) if usage else None


def _records(
    call: _Call,
    times: tuple[float, float | None, float],
    provider: str | None,
    model: str,
    body: str | bytes,
    reply: Reply | None,
    fingerprinter: Fingerprinter,
) -> list[Record]:
    endpoint, request = endpoint_of(call.url), request_in(call.content) or {}
    wire = format_of(endpoint.path, request)
    reply = (wire and wire.read_reply(read_events(body))) or reply
    if reply is None:
        return []
    exchange = exchange_of("litellm-callback", call.url, call.run.labels, *times)
    exchange.provider = None if endpoint.provider or maker_of(model) else provider
    exchange.scope = call.run.hook.exporter.settings.scope or endpoint.host or provider
    fingerprint = fingerprint_of(request, wire or chat.FORMAT, fingerprinter)
    records = records_from(exchange, reply, reply.model or endpoint.model or model, fingerprint)
    return [replace(record, fixes=call.run.fixes or None) for record in records]
