"""Takes a request through the fixes, and learns from how it fared. It does no I/O."""

import re
from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

from prefixwatch.client.fixes import affinity, relocation
from prefixwatch.client.fixes.accounts import Accounts
from prefixwatch.client.fixes.advising import take_advice
from prefixwatch.client.fixes.checking import check
from prefixwatch.client.fixes.declared import undeclared
from prefixwatch.client.fixes.dialect import BOUND, Dialect, dialect_of
from prefixwatch.client.fixes.marking import has_uncounted_marker, marked
from prefixwatch.client.fixes.options import Options
from prefixwatch.client.fixes.ordering import with_sorted_tools
from prefixwatch.client.fixes.placement import Hunches, Placement, Placer
from prefixwatch.client.fixes.system_text import lay_out, lift_instructions, observe, system_text
from prefixwatch.client.fixes.templates import Template, Templates
from prefixwatch.client.fixes.view import View, forget_oldest
from prefixwatch.client.guard import log, warn_once
from prefixwatch.client.labels import Labels
from prefixwatch.core.fingerprint import Fingerprinter
from prefixwatch.core.plan import HOLDOUT, REWRITES, TREATED, Fix, Plan
from prefixwatch.core.usage import Json, Usage, dig
from prefixwatch.core.wire import WireFormat

_BLAMED = {
    Fix.TTL: rb"\bttl\b",
    Fix.MARKERS: rb"cache_control|cache.?point|breakpoint|prompt_cache_options|prompt caching",
    Fix.AFFINITY: rb"prompt_cache_key|session_id",
}


class Target(NamedTuple):
    """Where a request goes."""

    wire: WireFormat
    model: str
    host: str = ""
    provider: str | None = None
    is_anthropic_sdk: bool = False


@dataclass(slots=True)
class _Route:
    dialect: Dialect
    placer: Placer
    stopped: set[Fix]
    templates: dict[str | None, Templates] = field(default_factory=dict)
    untouchable: dict[str, None] = field(default_factory=dict)
    """Conversations whose thinking is bound to the app's own text."""
    has_told: bool = False


@dataclass(slots=True)
class Rewrite:
    request: Json
    fixes: list[str] = field(default_factory=list)
    headers: dict[str, str] = field(default_factory=dict)
    conversation: str | None = None
    """The key of a conversation in a trial, or of one with bound thinking."""
    is_bound: bool = False
    placement: Placement | None = None
    route: _Route | None = None
    template: Template | None = None
    suspects: set[Fix] = field(default_factory=set)
    """The fixes to stop, if the original is accepted where this was refused."""
    is_refused: bool = False


class Optimizer:
    """Not for two threads at once, but for `settle`, which only queues."""

    def __init__(self, options: Options, secret: str | None = None) -> None:
        self.options, self._allowed, self._secret = options, options.allowed, secret
        self.plan = Plan()
        self._fingerprinter = Fingerprinter(secret)
        self._routes: dict[object, _Route] = {}
        self._ended: deque[tuple[Rewrite, bool, Usage | None]] = deque()

    def rewrite(self, request: Json, target: Target, labels: Labels, now: int) -> Rewrite:
        while self._ended:
            self._learn(*self._ended.popleft())
        route = self._route(target)
        given = View(request, target.wire)
        view = undeclared(given, route.dialect.editor)
        templates = route.templates.get(labels.template) or Templates()
        route.templates[labels.template] = templates
        forget_oldest(route.templates, 256)
        templates.continues_remotely |= view.prompt.continued
        rewrite = Rewrite(view.request, route=route, is_bound=route.dialect.is_bound(view.prompt))
        # One that another client has relocated, in front of a proxy perhaps, is left as it is.
        if not view.blocks or any(relocation.is_relocated(b.value) for b in view.system):
            return rewrite
        if self._is_held_out(rewrite, view, labels):
            rewrite.fixes.append(HOLDOUT)
        elif rewrite.conversation in route.untouchable:
            rewrite.request = request
            self._fix(rewrite, given, given, templates, labels, now, self._allowed - REWRITES)
        elif not view.prompt.continued:
            self._fix(rewrite, given, view, templates, labels, now, self._allowed)
        elif Fix.AFFINITY not in route.stopped:
            self._add_hint(rewrite, view, labels, is_unstable=False)
        if self.options.holdout and HOLDOUT not in rewrite.fixes:
            rewrite.fixes.append(TREATED)
        return rewrite

    def refuse(self, rewrite: Rewrite, status: int, error: bytes) -> bool:
        """Whether a fix may be to blame, so that the original is worth sending."""
        applied = {Fix(name) for name in rewrite.fixes if name in tuple(Fix)} - {Fix.STAGGER}
        # Self-hosted engines answer 500 when their chat template rejects a message.
        if status not in (400, 413, 422) and (status != 500 or Fix.RELOCATE not in applied):
            return False
        named = (f for f, words in _BLAMED.items() if f in applied and re.search(words, error))
        blamed = next(named, None)
        rewrite.suspects = {blamed} if blamed else applied & REWRITES or applied
        rewrite.is_refused = True
        return True

    def settle(self, rewrite: Rewrite, is_accepted: bool, usage: Usage | None = None) -> None:
        if rewrite.placement:
            rewrite.placement.flight.has_begun = True
        self._ended.append((rewrite, is_accepted, usage))

    def _route(self, target: Target) -> _Route:
        key = target.wire.name, *target[1:]
        if key not in self._routes:
            forget_oldest(self._routes, 128)
            dialect = dialect_of(key[0], target.provider, target.model, target.is_anthropic_sdk)
            self._routes[key] = _Route(dialect, Placer(dialect), set(dialect.skipped))
            for fix, why in dialect.skipped.items():
                log.info("prefixwatch: no %s for %s at %s: %s", fix, *target[1:3], why)
        return self._routes[key]

    def _is_held_out(self, rewrite: Rewrite, view: View, labels: Labels) -> bool:
        assert rewrite.route
        if not (self.options.holdout or rewrite.is_bound):
            return False
        if labels.task and not labels.conversation and not rewrite.is_bound:
            labels = Labels(conversation=labels.task, tenant=labels.tenant)
        rewrite.conversation = affinity.conversation_key(view, labels, self._secret)
        # Without the secret, so that every process draws the same lot.
        lot = int(affinity.conversation_key(view, labels)[-8:], 16) if self.options.holdout else 0
        return lot < self.options.holdout * 16**8

    def _fix(
        self,
        rewrite: Rewrite,
        given: View,
        view: View,
        templates: Templates,
        labels: Labels,
        now: int,
        allowed: frozenset[Fix],
    ) -> None:
        route, fixes = rewrite.route, rewrite.fixes
        assert route
        allowed -= route.stopped
        if templates.continues_remotely:
            allowed -= {Fix.RELOCATE}
        if Fix.RELOCATE in allowed and (
            lifted := lift_instructions(given, route.dialect, templates)
        ):
            given, view = lifted, undeclared(lifted, route.dialect.editor)
            fixes.append(Fix.RELOCATE)
        text = system_text(view)
        template = rewrite.template = templates.find(text, now)
        if template.plan is not self.plan:
            take_advice(template, self.plan, view, text, labels.template, self._fingerprinter)
        if not rewrite.is_bound:
            allowed -= template.advice.withdrawn
        if now < template.withdrawn_until:
            # What bound thinking depends on has to go on.
            allowed &= REWRITES if rewrite.is_bound else frozenset()
        system = observe(template, given, view, text, labels, now)
        if fixes and route.dialect.rules.instructions_last and template.volatility.is_volatile:
            templates.keeps_instructions |= template.volatility.broken_turns > 0
        template.orders.observe(view)
        view = self._in_order(rewrite, view, frozenset() if rewrite.is_bound else allowed)
        layout = lay_out(
            template, given, view, text, system, route.dialect, allowed, rewrite.is_bound
        )
        if layout.fix and layout.fix not in fixes:
            fixes.append(layout.fix)
        view = layout.view
        if Fix.AFFINITY in allowed:
            rewrite.request = view.request
            self._add_hint(rewrite, view, labels, template.key_changes > 1)
            view.request = rewrite.request
        self._place(rewrite, layout, allowed, now)

    def _in_order(self, rewrite: Rewrite, view: View, allowed: frozenset[Fix]) -> View:
        assert rewrite.template and rewrite.route
        orders = rewrite.template.orders
        has_held_keys = orders.held or orders.history_varies
        if rewrite.is_bound and (has_held_keys or orders.tools_vary) and not rewrite.route.has_told:
            rewrite.route.has_told = True
            warn_once(f"the order of tools or keys varies, and is left so: {BOUND}")
        if has_held_keys and Fix.KEY_ORDER in allowed:
            view = orders.with_held_keys(view)
            rewrite.fixes.append(Fix.KEY_ORDER)
        if orders.tools_vary and Fix.TOOL_ORDER in allowed:
            view = with_sorted_tools(view, orders.varying)
            rewrite.fixes.append(Fix.TOOL_ORDER)
        return view

    def _add_hint(self, rewrite: Rewrite, view: View, labels: Labels, is_unstable: bool) -> None:
        assert rewrite.route
        hint, request = rewrite.route.dialect.hint, rewrite.request
        if is_unstable:
            key = view.prompt.params["cache_key"] = affinity.template_key(view, labels)
            rewrite.request = request | {"prompt_cache_key": key}
        elif hint is None or request.get(hint.name) or request.get("user"):
            return
        elif hint.per_conversation:
            rewrite.headers[hint.name] = affinity.conversation_key(view, labels, self._secret)
        elif labels.template or not (view.prompt.continued or _is_stored(view)):
            rewrite.request = request | {hint.name: affinity.template_key(view, labels)}
        else:
            return
        rewrite.fixes.append(Fix.AFFINITY)

    def _place(
        self, rewrite: Rewrite, layout: relocation.Layout, allowed: frozenset[Fix], now: int
    ) -> None:
        route, template, view = rewrite.route, rewrite.template, layout.view
        assert route and template
        rewrite.request = view.request
        hunches = _hunches(template, layout, set(rewrite.fixes))
        placement = rewrite.placement = route.placer.place(
            view, template.scale, template.accounts, hunches, now, Fix.STAGGER in allowed
        )
        own = {marker.block: marker.long for marker in view.prompt.markers}
        if Fix.TTL not in allowed:
            last_long = max((at for at in own if own[at] and at in placement.markers), default=-1)
            placement.markers = {at: at <= last_long for at in placement.markers}
        is_declined = dig(view.request, "prompt_cache_options", "mode") == "explicit" and not own
        draft = None
        if placement.markers != own and Fix.MARKERS in allowed and not is_declined:
            is_free = not has_uncounted_marker(view)
            draft = marked(view, route.dialect.editor, placement.markers) if is_free else None
        if draft is None:
            placement.markers = own
        else:
            rewrite.request = draft.request
            if placement.markers.keys() != own.keys():
                rewrite.fixes.append(Fix.MARKERS)
            long = [max((at for at in m if m[at]), default=-1) for m in (own, placement.markers)]
            if long[1] > long[0]:
                rewrite.fixes.append(Fix.TTL)
        if placement.leader:
            rewrite.fixes.append(Fix.STAGGER)

    def _learn(self, rewrite: Rewrite, is_accepted: bool, usage: Usage | None) -> None:
        route, template, placement = rewrite.route, rewrite.template, rewrite.placement
        assert route
        if rewrite.is_refused and is_accepted:
            _stop(route, rewrite)
        if template and placement:
            is_served = is_accepted and not rewrite.is_refused
            route.placer.settle(placement, is_served)
            if is_served and usage:
                check(rewrite.fixes, template, placement, usage)


def _is_stored(view: View) -> bool:
    """Whether the next turn may name this response, and so lack the text that a key is made of."""
    return view.wire.name == "openai-responses" and view.request.get("store") is not False


def _hunches(template: Template, layout: relocation.Layout, fixes: set[str]) -> Hunches:
    view, advice, volatility = layout.view, template.advice, template.volatility
    static = view.static - 1 if layout.boundary is None else layout.boundary
    tools = frozenset(block.name for block in view.blocks[: view.tools]), view.prompt.params
    changes = fixes & REWRITES, layout.boundary is not None
    is_whole = not volatility.is_volatile or layout.fix is Fix.RELOCATE
    has_boundary = not volatility.is_volatile or layout.boundary is not None
    is_shared = advice.is_shared and advice.fixes & {Fix.TOOL_ORDER, Fix.KEY_ORDER} <= fixes
    has_turns = is_shared and is_whole and advice.has_turns
    if template.layout not in (None, changes) and (changes[0] or changes[1]):
        # The earlier calls had this text too, in another form.
        template.accounts = Accounts()
        is_shared |= tools == template.tools and not template.orders.varying
    template.layout, template.tools = changes, tools
    is_broken = volatility.broken_turns >= 3 and not is_whole
    return Hunches(
        layout.boundary,
        static if is_shared and has_boundary else -1,
        has_turns,
        Fix.TTL in advice.fixes,
        is_broken or (advice.is_unread and not has_turns),
    )


def _stop(route: _Route, rewrite: Rewrite) -> None:
    stopped = rewrite.suspects
    if rewrite.is_bound and rewrite.conversation:
        # Other conversations are bound to the rewritten text, and need it to go on.
        route.untouchable[rewrite.conversation] = None
        forget_oldest(route.untouchable, 20_000)
        stopped = stopped - REWRITES
    route.stopped |= stopped
    if stopped:
        warn_once(f"a provider refused a rewritten request; stopped: {', '.join(sorted(stopped))}")
