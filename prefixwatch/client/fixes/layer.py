"""Puts the optimizer into the calls of an SDK's client."""

import asyncio
import os
import threading
import time
from collections.abc import Iterator
from contextlib import suppress

import msgspec

from prefixwatch.client.call import Answer, Call, Layer
from prefixwatch.client.export.exporter import Exporter, exporter_for
from prefixwatch.client.export.link import Unreachable
from prefixwatch.client.fixes.optimizer import Optimizer, Rewrite, Target
from prefixwatch.client.fixes.options import Options, is_off
from prefixwatch.client.guard import Guard
from prefixwatch.client.labels import Labels
from prefixwatch.client.settings import read_settings
from prefixwatch.core.clock import SECOND
from prefixwatch.core.plan import Plan
from prefixwatch.core.usage import Json

_PLAN_LIFE = 300
_POLL = 0.005

_lock = threading.Lock()
_layers: dict[tuple[Options, Exporter], "FixLayer"] = {}


class FixLayer(Layer):
    def __init__(self, options: Options, exporter: Exporter) -> None:
        self.optimizer = Optimizer(options, exporter.settings.secret)
        self._exporter = exporter
        self._plan_due = 0.0
        self.fetching: threading.Thread | None = None
        self._refresh_plan()

    def rewrite(self, request: Json, target: Target, labels: Labels, started: float) -> Rewrite:
        self._refresh_plan()
        # A request of a shape that is not known is the provider's to judge.
        with _lock, suppress(AttributeError, KeyError, TypeError):
            return self.optimizer.rewrite(request, target, labels, int(started * SECOND))
        return Rewrite(request)

    def pauses(self, rewrite: Rewrite | None) -> Iterator[float]:
        """The naps that a call takes while another makes its prefix readable."""
        leader = rewrite and rewrite.placement and rewrite.placement.leader
        deadline = time.monotonic() + self.optimizer.options.longest_hold
        while leader and not leader.has_begun and time.monotonic() < deadline:
            yield _POLL

    def before(self, call: Call) -> None:
        for pause in self.pauses(self._apply(call)):
            time.sleep(pause)

    async def before_async(self, call: Call) -> None:
        for pause in self.pauses(self._apply(call)):
            await asyncio.sleep(pause)

    def began(self, call: Call) -> None:
        if (rewrite := call.notes.get(self)) and rewrite.placement:
            rewrite.placement.flight.has_begun = True

    def refused(self, call: Call, answer: Answer) -> bool:
        rewrite = call.notes.get(self)
        is_changed = rewrite and (rewrite.request is not call.original or rewrite.headers)
        return bool(is_changed) and self.optimizer.refuse(rewrite, answer.status, answer.body)  # type: ignore[arg-type]

    def after(self, call: Call, answer: Answer | None) -> None:
        if rewrite := call.notes.pop(self, None):
            reply = None
            with suppress(ValueError):
                reply = answer and call.read(answer)
            is_accepted = answer is not None and answer.status < 300
            self.optimizer.settle(rewrite, is_accepted, reply.usage if reply else None)

    def _apply(self, call: Call) -> Rewrite | None:
        if is_off() or call.fixes:  # A framework's hook has been there first.
            return None
        if call.wire.name == "bedrock-invoke" or call.url.endswith("/compact"):
            return None
        provider = call.provider or call.endpoint.provider
        if provider is None and "Bedrock" in type(call.client).__name__:
            provider = "bedrock"
        target = Target(
            call.wire, call.model, call.endpoint.host, provider, call.sdk == "anthropic"
        )
        rewrite = self.rewrite(call.body, target, call.labels, call.started)
        if rewrite.route is None:
            return None
        call.notes[self] = rewrite
        if rewrite.request is not call.body:
            call.rewritten = rewrite.request
        if rewrite.headers and not rewrite.headers.keys() & call.headers.keys():
            call.extra_headers |= rewrite.headers
        call.fixes += tuple(sorted(map(str, rewrite.fixes)))
        if self.optimizer.options.holdout and not (call.labels.conversation or call.labels.task):
            # The service draws its interval from whole conversations.
            call.labels = Labels(conversation=rewrite.conversation).over(call.labels)
        return rewrite

    def _refresh_plan(self) -> None:
        now = time.monotonic()
        if now >= self._plan_due and not is_off() and not self._exporter.settings.disabled:
            self._plan_due = now + _PLAN_LIFE
            thread = threading.Thread(target=self._fetch_plan, name="prefixwatch-plan", daemon=True)
            with suppress(RuntimeError):
                thread.start()
                self.fetching = thread

    def _fetch_plan(self) -> None:
        with Guard("fetching the plan"), suppress(Unreachable, msgspec.DecodeError):
            reply = self._exporter.link.request("/v1/plan")
            plan = msgspec.json.decode(reply.body, type=Plan) if reply.status == 200 else None
            if plan and plan != self.optimizer.plan:
                self.optimizer.plan = plan


def layer_for(options: Options) -> FixLayer:
    """Clients with the same options learn together, since many apps make one for each call."""
    key = options, exporter_for(read_settings())
    return _layers.get(key) or _layers.setdefault(key, FixLayer(*key))


def _after_fork() -> None:
    global _lock
    _lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
