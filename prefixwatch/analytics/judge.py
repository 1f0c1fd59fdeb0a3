"""Turns records into verdicts, in order of time. It never touches the store."""

from collections.abc import Iterable, Mapping
from itertools import starmap
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec
import pyarrow as pa

from prefixwatch.analytics.copies import merge_copies
from prefixwatch.analytics.diagnosis import Diagnosis
from prefixwatch.analytics.ledger import Ledger
from prefixwatch.analytics.memory import Memory
from prefixwatch.analytics.prices import OwnRate, Prices, Rates
from prefixwatch.analytics.stability import WINDOW, judge_stability
from prefixwatch.analytics.templates.detection import Detector, Founded
from prefixwatch.analytics.templates.patterns import Pattern
from prefixwatch.analytics.verdict import Miss, Verdict
from prefixwatch.core.causes import Cause
from prefixwatch.core.fingerprint import Fingerprint, unpack
from prefixwatch.core.hosts import maker_of
from prefixwatch.core.rules import rules_for
from prefixwatch.store.arrow import from_arrow, to_arrow
from prefixwatch.store.facts import Fact, task_key
from prefixwatch.store.tables.verdicts import DIMENSIONS, misses, verdicts

_labels = attrgetter("time", "digest", *DIMENSIONS, "conversation", "task", "tenant")


class Judged(NamedTuple):
    verdicts: pa.Table
    amended: pa.Table
    """Verdicts from before the range, whose writes now stand differently."""
    misses: pa.Table
    founded: Founded


class Judge:
    def __init__(self, own_rates: Iterable[OwnRate] = ()) -> None:
        self._prices = Prices(tuple(own_rates))
        self._names: Mapping[str, str] = {}
        self._misses: list[tuple[Any, ...]] = []
        self._detector = Detector()
        self.reset(0)

    def know(self, names: Mapping[str, str], patterns: Iterable[Pattern]) -> None:
        """Take the names that users gave to templates, and the templates detected so far."""
        self._names = names
        self._detector.know(patterns)

    def reset(self, floor: int) -> None:
        """Start with nothing remembered. Calls from `floor` on can be wound back."""
        self._memory = Memory()
        self._memory.floor = floor
        self._ledger = Ledger(self._memory)
        self._diagnosis = Diagnosis(self._memory, self._ledger.amended)

    def rewind(self, time: int, floor: int) -> None:
        self._memory.rewind(time)
        self._memory.floor = floor

    def advance(self, records: pa.Table, since: int, until: int, wanted: range) -> Judged:
        """Judge the calls of a range, and return those verdicts whose times are `wanted`."""
        calls = [
            (call, unpack(call.fingerprint) if call.fingerprint else None)
            for call in merge_copies(from_arrow(Fact, records))
            if since <= call.time < until
        ]
        founded = self._detector.learn(
            (call, fingerprint) for call, fingerprint in calls if fingerprint and not call.template
        )
        judged = list(starmap(self._judge, calls))
        amended = [verdict for verdict in self._ledger.amended.values() if verdict.time < since]
        self._ledger.amended.clear()
        self._memory.tidy()
        missed, self._misses = [row for row in self._misses if row[0] in wanted], []
        return Judged(
            _table(judged, wanted), _table(amended, wanted), to_arrow(misses, missed), founded
        )

    def _judge(self, call: Fact, fingerprint: Fingerprint | None) -> Verdict:
        self._memory.now = call.time
        template = call.template or self._detector.template_of(call, fingerprint)
        verdict = Verdict(
            call.time,
            call.digest,
            self._names.get(template, template),
            call.provider or maker_of(call.model) or "",
            call.model,
            call.scope or "",
            call.source or "",
            call.tags or "",
            call.served_by or "",
            call.fixes or "",
            call.conversation or "",
            call.task or "",
            call.tenant or "",
            task_key(call.task) if call.task else 0,
            call.uncached,
            call.cache_read,
            call.cache_write or 0,
            call.output or 0,
        )
        long = _long_tokens(call, fingerprint)
        tokens = call.input
        rates = self._prices.rates(
            call.provider, call.model, call.time, tokens, call.tier, call.geo
        )
        if rates is not None:
            _charge(verdict, rates, tokens, long, fingerprint)
        if not call.served_by:
            self._ledger.follow(verdict, long, fingerprint, rates)
            if found := self._diagnosis.misses(call, verdict, long, fingerprint):
                self._misses += _enter_misses(verdict, found, long, rates)
            if fingerprint is not None:
                judge_stability(self._memory, verdict, fingerprint)
            used = self._memory.swap(("used", verdict.template), True, call.time + WINDOW)
            verdict.judged = (
                call.cache_read is not None
                and (tokens >= rules_for(call.model).min_tokens or call.cache_read > 0)
                and used is not None
            )
        return verdict


def _long_tokens(call: Fact, fingerprint: Fingerprint | None) -> int:
    """Some routers leave out the split by TTL. It is known all the same if every marker is long."""
    if call.cache_write_long is not None:
        return call.cache_write_long
    return call.cache_write or 0 if _is_all_long(fingerprint) else 0


def _is_all_long(fingerprint: Fingerprint | None) -> bool:
    return bool(fingerprint and fingerprint.markers and all(m.long for m in fingerprint.markers))


def _charge(
    verdict: Verdict, rates: Rates, tokens: int, long: int, fingerprint: Fingerprint | None
) -> None:
    verdict.priced = True
    verdict.uncached_cost = verdict.uncached * rates.input
    verdict.read_cost = (verdict.cache_read or 0) * rates.cache_read
    short = verdict.cache_write - long
    verdict.write_cost = short * rates.cache_write + long * rates.cache_write_long
    verdict.output_cost = verdict.output * rates.output + rates.fee
    verdict.plain_cost = tokens * rates.input
    if verdict.cache_write:
        write_rate = verdict.write_cost // verdict.cache_write
    else:
        write_rate = rates.cache_write_long if _is_all_long(fingerprint) else rates.cache_write
    verdict.write_premium = max(write_rate - rates.input, 0)
    verdict.read_discount = max(rates.input - rates.cache_read, 0)


def _enter_misses(
    verdict: Verdict, found: list[Miss], long: int, rates: Rates | None
) -> list[tuple[Any, ...]]:
    """Price a call's misses and sum them up in its verdict. Gives the rows of `misses`."""
    missed = [miss for miss in found if miss.tokens]
    if missed:
        largest = max(missed, key=attrgetter("tokens"))
        verdict.cause, verdict.place = largest.cause.value, largest.place
        verdict.lost_tokens = lost = sum(miss.tokens for miss in missed)
        if rates is not None:
            # They follow on from what was read: long writes, short writes, then plain input.
            written, long = min(lost, verdict.cache_write), min(lost, long)
            paid = long * rates.cache_write_long + (written - long) * rates.cache_write
            extra = max(paid + (lost - written) * rates.input - lost * rates.cache_read, 0)
            for miss in missed:
                miss.cost = extra * miss.tokens // lost
                verdict.lost_cost += miss.cost
    if found[-1].cause is Cause.REPEATED_REQUEST:
        cost = verdict.uncached_cost + verdict.read_cost + verdict.write_cost + verdict.output_cost
        found[-1].cost = cost - verdict.lost_cost
    labels = _labels(verdict)
    return [
        (
            *labels,
            miss.cause.value,
            miss.place,
            miss.tokens,
            miss.cost,
            verdict.priced,
            miss.telling,
        )
        for miss in found
    ]


def _table(rows: list[Verdict], wanted: range) -> pa.Table:
    first, last = wanted.start, wanted.stop
    as_tuple = msgspec.structs.astuple
    return to_arrow(verdicts, [as_tuple(row) for row in rows if first <= row.time < last])
