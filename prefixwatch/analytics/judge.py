"""Turns records into verdicts, in order of time. It never touches the store."""

from collections.abc import Iterable
from typing import NamedTuple

import msgspec
import pyarrow as pa

from prefixwatch.analytics.copies import merge_copies
from prefixwatch.analytics.ledger import Ledger
from prefixwatch.analytics.memory import Memory
from prefixwatch.analytics.prices import OwnRate, Prices, Rates
from prefixwatch.analytics.stability import WINDOW, judge_stability
from prefixwatch.analytics.verdict import Verdict
from prefixwatch.core.fingerprint import Fingerprint, unpack
from prefixwatch.core.hosts import maker_of
from prefixwatch.core.rules import rules_for
from prefixwatch.store.arrow import from_arrow, to_arrow
from prefixwatch.store.facts import Fact, task_key
from prefixwatch.store.tables.verdicts import verdicts


class Judged(NamedTuple):
    verdicts: pa.Table
    amended: pa.Table
    """Verdicts from before the range, whose writes now stand differently."""


class Judge:
    def __init__(self, own_rates: Iterable[OwnRate] = ()) -> None:
        self._prices = Prices(tuple(own_rates))
        self.reset(0)

    def reset(self, floor: int) -> None:
        """Start with nothing remembered. Calls from `floor` on can be wound back."""
        self._memory = Memory()
        self._memory.floor = floor
        self._ledger = Ledger(self._memory)

    def rewind(self, time: int, floor: int) -> None:
        self._memory.rewind(time)
        self._memory.floor = floor

    def advance(self, records: pa.Table, since: int, until: int, wanted: range) -> Judged:
        """Judge the calls of a range, and return those verdicts whose times are `wanted`."""
        calls = merge_copies(from_arrow(Fact, records))
        judged = [self._judge(call) for call in calls if since <= call.time < until]
        amended = [verdict for verdict in self._ledger.amended.values() if verdict.time < since]
        self._ledger.amended.clear()
        self._memory.tidy()
        return Judged(_table(judged, wanted), _table(amended, wanted))

    def _judge(self, call: Fact) -> Verdict:
        self._memory.now = call.time
        fingerprint = unpack(call.fingerprint) if call.fingerprint else None
        verdict = Verdict(
            call.time,
            call.digest,
            call.template or f"unlabelled/{call.model}",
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
            _charge(verdict, rates, tokens, long)
        if not call.served_by:
            self._ledger.follow(verdict, long, fingerprint, rates)
            if fingerprint is not None:
                judge_stability(self._memory, verdict, fingerprint)
            used = ("used", verdict.template)
            verdict.judged = (
                call.cache_read is not None
                and (tokens >= rules_for(call.model).min_tokens or call.cache_read > 0)
                and self._memory.get(used) is not None
            )
            self._memory.put(used, True, call.time + WINDOW)
        return verdict


def _long_tokens(call: Fact, fingerprint: Fingerprint | None) -> int:
    """Some routers leave out the split by TTL. It is known all the same if every marker is long."""
    if call.cache_write_long is not None:
        return call.cache_write_long
    markers = fingerprint.markers if fingerprint else ()
    return call.cache_write or 0 if markers and all(marker.long for marker in markers) else 0


def _charge(verdict: Verdict, rates: Rates, tokens: int, long: int) -> None:
    verdict.priced = True
    verdict.uncached_cost = verdict.uncached * rates.input
    verdict.read_cost = (verdict.cache_read or 0) * rates.cache_read
    short = verdict.cache_write - long
    verdict.write_cost = short * rates.cache_write + long * rates.cache_write_long
    verdict.output_cost = verdict.output * rates.output + rates.fee
    verdict.plain_cost = tokens * rates.input


def _table(rows: list[Verdict], wanted: range) -> pa.Table:
    first, last = wanted.start, wanted.stop
    as_tuple = msgspec.structs.astuple
    return to_arrow(verdicts, [as_tuple(row) for row in rows if first <= row.time < last])
