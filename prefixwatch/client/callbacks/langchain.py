"""A callback for LangChain and LangGraph."""

import time
from dataclasses import dataclass
from functools import partial
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler

from prefixwatch.client.callbacks.runs import Run, labels_in, open_run
from prefixwatch.client.exchanges import exchange_of
from prefixwatch.client.guard import Guard
from prefixwatch.client.labels import Labels, as_name
from prefixwatch.client.watching import hook_for_callback
from prefixwatch.core.exchange import records_from
from prefixwatch.core.fingerprint import Fingerprinter
from prefixwatch.core.record import Record
from prefixwatch.core.usage import Json, Reply, count, from_total

_observing = Guard("observing a LangChain call")
_MAX_OPEN_CALLS = 10_000
"""LangChain says nothing of a call that is cancelled."""


@dataclass(slots=True)
class _Call:
    run: Run
    model: str | None
    provider: str | None
    start: float
    first_token: float | None = None
    is_waiting: bool = True

    def stop_waiting(self) -> None:
        if self.is_waiting and not self.run.is_claimed:
            self.run.waiting -= 1
        self.is_waiting = False


_calls: dict[UUID, _Call] = {}
"""Shared, so that a call counts once however many callbacks it is given."""


class LangChainCallback(BaseCallbackHandler):
    """Records the calls of chat models. Pass it in `callbacks`, to a model or in a run's config."""

    run_inline = True  # In the caller's context, where the labels are.

    def __init__(self) -> None:
        self._hook = hook_for_callback()

    def __deepcopy__(self, _: object) -> "LangChainCallback":
        return self

    def on_chat_model_start(
        self, serialized: Any, messages: Any, *, run_id: UUID, metadata: Any = None, **_: Any
    ) -> None:
        if not self._hook or run_id in _calls:
            return
        with _observing:
            metadata = metadata or {}
            labels = labels_in(metadata, Labels(conversation=as_name(metadata.get("thread_id"))))
            run = open_run(Run(self._hook, labels, serialized))
            model, provider = (as_name(metadata.get(f"ls_{k}")) for k in ("model_name", "provider"))
            _calls[run_id] = _Call(run, model, provider, time.time())
            if len(_calls) > _MAX_OPEN_CALLS:
                del _calls[next(iter(_calls))]

    def on_llm_new_token(self, token: Any, *, run_id: UUID, **_: Any) -> None:
        if (call := _calls.get(run_id)) and not call.first_token:
            call.first_token = time.time()
            call.stop_waiting()

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        if call := _calls.pop(run_id, None):
            call.stop_waiting()

    def on_llm_end(self, response: Any, *, run_id: UUID, **_: Any) -> None:
        if not (call := _calls.pop(run_id, None)):
            return
        call.stop_waiting()
        with _observing:
            if not call.run.is_claimed and (reply := _reply_in(response.generations[0][0].message)):
                call.run.hook.exporter.add(partial(_records, call, reply, time.time()))


def _reply_in(message: Any) -> Reply | None:
    usage: Json = message.usage_metadata or {}
    total = count(usage, "input_tokens")
    # A cost of 0 is how LangChain marks an answer from its own cache.
    if total is None or usage.get("total_cost") == 0:
        return None

    def detail(*names: str) -> int | None:
        return count(usage, *(f"input_token_details.{name}" for name in names))

    read = detail("cache_read", "priority_cache_read", "flex_cache_read")
    short, long = detail("ephemeral_5m_input_tokens"), detail("ephemeral_1h_input_tokens")
    write = (short or 0) + (long or 0) or detail("cache_creation")
    about = message.response_metadata
    return Reply(
        usage=from_total(total, read, write, long, count(usage, "output_tokens")),
        model=as_name(about.get("model_name") or about.get("model")),
        response_id=as_name(about.get("id")),
    )


def _records(call: _Call, reply: Reply, end: float, _: Fingerprinter) -> list[Record]:
    exchange = exchange_of("langchain", "", call.run.labels, call.start, call.first_token, end)
    exchange.provider = call.provider
    exchange.scope = call.run.hook.exporter.settings.scope or call.provider
    return records_from(exchange, reply, reply.model or call.model or "unknown")
