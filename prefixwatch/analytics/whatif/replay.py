"""Runs the steps through the cache under one scenario, and adds up the bill."""

from collections.abc import Sequence
from dataclasses import dataclass

from prefixwatch.analytics.prices import Rates
from prefixwatch.analytics.whatif.scenarios import Scenario
from prefixwatch.analytics.whatif.steps import Step
from prefixwatch.core.cache_model import CacheModel, Served
from prefixwatch.core.clock import SECOND
from prefixwatch.core.prompt import Marker

KEEP_ALIVE_MARGIN = 30 * SECOND
"""A keep-alive call is sent this long before its entry would expire."""

_KEEP_ALIVE_TOKENS = 10
"""What such a call sends after the prefix."""


@dataclass(slots=True)
class Bill:
    """The input side only, since caching does not change the output. Money is in picodollars."""

    uncached: int = 0
    cache_read: int = 0
    cache_write: int = 0
    keep_alive_calls: int = 0
    cost: int = 0

    def add(self, served: Served, rates: Rates | None) -> None:
        self.uncached += served.uncached
        self.cache_read += served.read
        self.cache_write += served.write
        if rates is not None:
            self.cost += (
                served.uncached * rates.input
                + served.read * rates.cache_read
                + (served.write - served.write_long) * rates.cache_write
                + served.write_long * rates.cache_write_long
            )


def reported(steps: Sequence[Step]) -> Bill:
    bill = Bill()
    for step in steps:
        call = step.call
        write, long = call.cache_write or 0, call.cache_write_long
        if long is None:
            long = write if step.markers and all(marker.long for marker in step.markers) else 0
        bill.add(Served(call.uncached, call.cache_read or 0, write, long), step.rates)
    return bill


def replay(steps: Sequence[Step], scenario: Scenario, now: int) -> Bill:
    bill = Bill()
    cache = CacheModel(scenario.lifetime)
    keeper = _Keeper(cache, bill, scenario.keep_alive) if scenario.keep_alive else None
    for step in steps:
        call, prefixes = step.call, step.prefixes
        if scenario.markers == "none":
            bill.add(Served(prefixes.tokens), step.rates)
            continue
        markers = scenario.markers_of(step)
        if step.warmed >= 0:
            _warm(cache, step, markers)
        served = cache.serve(prefixes, markers, call.time, step.delay)
        bill.add(served, step.rates)
        if keeper is not None and served.held >= 0:
            keeper.follow(step, served)
    if keeper is not None:
        keeper.finish(now)
    return bill


def _warm(cache: CacheModel, step: Step, markers: Sequence[Marker]) -> None:
    """The earlier calls that left this prefix would have had the scenario's markers too."""
    prefixes, time = step.prefixes, step.call.time
    long = any(marker.long for marker in markers if marker.block >= step.warmed)
    cache.warm(prefixes, Marker(step.warmed, long), step.call.cache_read or 0, time)
    for marker in markers:
        if marker.block < step.warmed:
            cache.warm(prefixes, marker, prefixes.ends[marker.block], time)


class _Keeper:
    """Repeats each call's prefix until a later call reads it, or the time allowed is up."""

    def __init__(self, cache: CacheModel, bill: Bill, allowed: int) -> None:
        self._cache, self._bill, self._allowed = cache, bill, allowed
        self._kept: dict[int, tuple[Step, int]] = {}

    def follow(self, step: Step, served: Served) -> None:
        keys, time = step.prefixes.keys, step.call.time
        held = keys[served.held]
        for key in (held, keys[served.found]) if served.found >= 0 else (held,):
            if kept := self._kept.pop(key, None):
                self._charge(*kept, time)
        self._kept[held] = step, step.prefixes.ends[served.held]
        self._cache.keep_alive(held, time + self._allowed - self._allowed % _interval(step))

    def finish(self, now: int) -> None:
        """Nobody knows that a conversation is over, so its last prefix is paid for too."""
        for kept in self._kept.values():
            self._charge(*kept, now)

    def _charge(self, step: Step, tokens: int, until: int) -> None:
        calls = max(min(until - step.call.time, self._allowed), 0) // _interval(step)
        self._bill.keep_alive_calls += calls
        if rates := step.rates:
            each = tokens * rates.cache_read + _KEEP_ALIVE_TOKENS * rates.input + rates.fee
            self._bill.cost += calls * each


def _interval(step: Step) -> int:
    return step.prefixes.rules.ttl - KEEP_ALIVE_MARGIN
