"""A pre-call hook that gives a LiteLLM proxy's requests the caching client's fixes."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import litellm
from xxhash import xxh3_128_intdigest

from prefixwatch.client.callbacks.litellm import (
    FIXES,
    LiteLLMCallback,
    Note,
    labels_of,
    own_reply,
    register,
)
from prefixwatch.client.fixes.layer import FixLayer, layer_for
from prefixwatch.client.fixes.optimizer import Rewrite, Target
from prefixwatch.client.fixes.options import Options, is_off
from prefixwatch.client.fixes.view import encode, forget_oldest
from prefixwatch.client.guard import Guard
from prefixwatch.core.usage import Json
from prefixwatch.core.wire import anthropic, chat

_fixing = Guard("fixing a LiteLLM call")
_WIRES = {"acompletion": chat.FORMAT, "anthropic_messages": anthropic.FORMAT}
_PROMPT = ("system", "messages", "tools", "tool_choice", "thinking", "reasoning_effort")
_TAKE_MARKERS = ("anthropic", "bedrock", "vertex_ai", "openrouter")
_REWRITE = "prefixwatch_rewrite"


@dataclass(slots=True, repr=False)
class _Pending(Note):
    rewrite: Rewrite
    original: Json


class LiteLLMOptimizer(LiteLLMCallback):
    """Records calls, as `litellm_callback` does, and fixes them. It takes `optimize`'s options."""

    def __init__(
        self, *, relocate: bool = False, stagger: bool | float = False, holdout: float = 0
    ) -> None:
        super().__init__()
        self._options = Options(relocate, stagger, holdout)
        self._refused: dict[int, Rewrite] = {}

    @cached_property
    def _layer(self) -> FixLayer:
        return layer_for(self._options)

    async def async_pre_call_deployment_hook(self, kwargs: Json, call_type: Any) -> Json | None:
        wire = _WIRES.get(getattr(call_type, "value", ""))
        logged = getattr(kwargs.get("litellm_logging_obj"), "model_call_details", None)
        # LiteLLM hands some calls on to itself in another format.
        if wire is None or logged is None or _REWRITE in logged or is_off() or not self._hook:
            return None
        if "messages" not in kwargs:  # A hook cannot replace an argument given by position.
            return None
        with _fixing:
            original = {name: kwargs[name] for name in _PROMPT if kwargs.get(name) is not None}
            logged.pop(FIXES, None)
            if self._refused and (refused := self._refused.pop(_digest(original), None)):
                # This is the retry. If it succeeds, the rewrite was to blame.
                logged[_REWRITE] = _Pending(refused, original)
                return None
            model, host = litellm.get_llm_provider(
                kwargs.get("model") or logged["model"], kwargs.get("custom_llm_provider")
            )[:2]
            provider = "litellm" if host in _TAKE_MARKERS else None
            target = Target(
                wire, model, host, provider, bool(provider) and wire is anthropic.FORMAT
            )
            labels = labels_of({"litellm_params": kwargs})
            rewrite = self._layer.rewrite(original, target, labels, time.time())
            if rewrite.route:
                logged[_REWRITE], logged[FIXES] = _Pending(rewrite, original), sorted(rewrite.fixes)
                for pause in self._layer.pauses(rewrite):
                    await asyncio.sleep(pause)
                return kwargs | rewrite.request
        return None

    async def async_post_call_failure_deployment_hook(
        self, request_data: Json, exception: Exception, call_type: Any
    ) -> None:
        logged = getattr(request_data.get("litellm_logging_obj"), "model_call_details", {})
        if pending := logged.pop(_REWRITE, None):
            with _fixing:
                rewrite, optimizer = pending.rewrite, self._layer.optimizer
                is_first = not rewrite.is_refused and rewrite.request is not pending.original
                optimizer.settle(rewrite, False)
                status = getattr(exception, "status_code", 0)
                if is_first and optimizer.refuse(rewrite, status, str(exception).encode()):
                    self._refused[_digest(pending.original)] = rewrite
                    forget_oldest(self._refused, 256)

    def log_success_event(self, kwargs: Json, response_obj: Any, *_: Any, **__: Any) -> None:
        if pending := kwargs.pop(_REWRITE, None):
            reply = None
            with suppress(ValueError):
                reply = own_reply(kwargs, response_obj)
            self._layer.optimizer.settle(pending.rewrite, True, reply.usage if reply else None)
        super().log_success_event(kwargs, response_obj)


def _digest(request: Json) -> int:
    return xxh3_128_intdigest(encode(request))


def optimize_every_call(options: Options) -> None:
    """As with the SDKs, the options given last are the ones that hold."""
    _everywhere._layer = layer_for(options)
    register(_everywhere)


litellm_optimizer = LiteLLMOptimizer()
_everywhere = LiteLLMOptimizer()
