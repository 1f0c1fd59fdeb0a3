"""Turns stored calls into the steps of a replay."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import count
from typing import NamedTuple

import msgspec

from prefixwatch.analytics.prices import Prices, Rates
from prefixwatch.core.cache_model import FIRST_TOKEN, CacheModel, Prefixes, prefixes_of
from prefixwatch.core.clock import SECOND
from prefixwatch.core.fingerprint import unpack
from prefixwatch.core.prompt import Marker
from prefixwatch.core.rules import rules_for
from prefixwatch.store.facts import Fact

_SIZE_ERROR = 0.2
"""Block sizes are estimates, so a predicted read within this share of the real one agrees."""


class Step(msgspec.Struct, gc=False):
    call: Fact
    prefixes: Prefixes
    markers: Sequence[Marker]
    delay: int
    rates: Rates | None
    predicted: bool = False
    """From the calls before it, the model told how much this one would read."""
    warmed: int = -1
    """A block that the call read though no replayed call had left it. Each scenario gets it too."""

    @property
    def has_blocks(self) -> bool:
        """False where the prompt is known by its counts alone."""
        return bool(self.prefixes.kinds)


def steps_of(calls: Iterable[Fact], prices: Prices) -> list[Step]:
    by_counts, cache, steps = _ByCounts(), CacheModel(), []
    for call in calls:
        prefixes, markers = _by_fingerprint(call) or by_counts.prompt(call)
        rates = prices.rates(call.provider, call.model, call.time, call.input, call.tier, call.geo)
        step = Step(call, prefixes, markers, _delay(call), rates)
        _compare_with_report(step, cache)
        steps.append(step)
    return steps


def _delay(call: Fact) -> int:
    if call.time_to_first_token is not None:
        return round(call.time_to_first_token * SECOND)
    return FIRST_TOKEN if call.duration is None else min(FIRST_TOKEN, round(call.duration * SECOND))


def _by_fingerprint(call: Fact) -> tuple[Prefixes, Sequence[Marker]] | None:
    fingerprint = unpack(call.fingerprint) if call.fingerprint else None
    if fingerprint is None or fingerprint.continued or not fingerprint.kinds:
        return None
    cached = (call.cache_read or 0) + (call.cache_write or 0)
    prefixes = prefixes_of(
        fingerprint,
        call.model,
        scope=call.scope or "",
        provider=call.provider,
        tokens=call.input,
        cached=cached,
    )
    # A gateway may have added markers that the request did not show.
    if cached and prefixes.rules.max_markers and not fingerprint.markers:
        return None
    return prefixes, fingerprint.markers


def _compare_with_report(step: Step, cache: CacheModel) -> None:
    """A window starts warm, and other templates may share a prefix, so reported reads stand."""
    call, prefixes = step.call, step.prefixes
    read = call.cache_read or 0
    served = cache.serve(prefixes, step.markers, call.time, step.delay)
    step.predicted = abs(served.read - read) <= _SIZE_ERROR * read
    if read > served.read and not (step.predicted and step.has_blocks):
        ends = prefixes.ends[: served.held + 1]
        nearest = min(range(len(ends)), key=lambda block: abs(ends[block] - read), default=-1)
        if nearest > served.found:
            step.warmed = nearest
            if all(marker.block != nearest for marker in step.markers):
                cache.warm(prefixes, Marker(nearest), read, call.time)


class _Cached(NamedTuple):
    key: int
    tokens: int
    long: bool
    expires: int


class _ByCounts:
    """Stands in for fingerprints, with a prefix for what a call read and one for what it wrote.

    A call continues the one whose read + write it read. After its conversation's entry has
    expired, a call that caches at least as much again is taken to continue that conversation.
    """

    def __init__(self) -> None:
        self._keys = count(1)
        self._left: dict[Hashable, _Cached] = {}

    def prompt(self, call: Fact) -> tuple[Prefixes, Sequence[Marker]]:
        rules = rules_for(call.model)
        read, write = call.cache_read or 0, call.cache_write or 0
        if not read + write:
            return Prefixes(rules, [], [], call.input), ()
        thread = (call.scope, call.model, call.conversation)
        earlier = self._left.get((thread, read))
        ends = {read: earlier.key if earlier else next(self._keys)} if read else {}
        latest = self._left.get(thread) if call.conversation else None
        if latest and latest.expires < call.time and read < latest.tokens <= read + write:
            ends[latest.tokens] = latest.key
        key = ends.setdefault(read + write, next(self._keys))
        long = 2 * (call.cache_write_long or 0) > write if write else bool(earlier and earlier.long)
        ttl = (long and rules.long_ttl) or rules.ttl
        cached = _Cached(key, read + write, long, call.time + ttl)
        self._left[thread] = self._left[thread, read + write] = cached
        prefixes = Prefixes(rules, list(ends.values()), list(ends), call.input)
        return prefixes, (Marker(len(ends) - 1, long),)
