"""Follows each cache write until it is read or expires.

A write is the token interval `[read, read + write)` of its prompt. Each later read raises a
high-water mark in it, and what stays above the mark is unread. All counts are the provider's own.
"""

import msgspec

from prefixwatch.analytics.memory import Memory
from prefixwatch.analytics.prices import Rates
from prefixwatch.analytics.verdict import Verdict
from prefixwatch.core.fingerprint import Fingerprint
from prefixwatch.core.rules import rules_for

_FREE = Rates(0, 0, 0, 0, 0)


class Write(msgspec.Struct, gc=False):
    """Tokens with the long TTL come first: they are `[start, long_end)`."""

    verdict: Verdict
    rates: Rates
    hash_key: int | None
    """That of its fingerprint, if it can be followed by one."""
    start: int
    long_end: int
    end: int
    long_ttl: int
    read_to: int


class Ledger:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self.amended: dict[int, Verdict] = {}
        """Earlier verdicts that have changed, by digest."""

    def follow(
        self, verdict: Verdict, long: int, fingerprint: Fingerprint | None, rates: Rates | None
    ) -> None:
        """Credit what a call read, then enter what it wrote: `long` tokens have the long TTL."""
        if fingerprint is not None and fingerprint.continued:
            fingerprint = None
        if verdict.cache_read and not (
            fingerprint and self._credit_by_prefix(verdict, fingerprint)
        ):
            self._credit_by_count(verdict, fingerprint)
        if verdict.cache_write:
            self._enter(verdict, long, fingerprint, rates or _FREE)

    def _enter(
        self, verdict: Verdict, long: int, fingerprint: Fingerprint | None, rates: Rates
    ) -> None:
        rules = rules_for(verdict.model)
        start = verdict.cache_read or 0
        end = start + verdict.cache_write
        hash_key = fingerprint.key if fingerprint else None
        long_ttl = rules.long_ttl or rules.ttl
        write = Write(verdict, rates, hash_key, start, start + long, end, long_ttl, start)
        verdict.short_ttl = rules.ttl
        verdict.estimated = fingerprint is None
        _settle(write, start)

        # An entry belongs to its latest writer, so of parallel writes one gets the credit.
        put, expires = self._memory.put, verdict.expires
        cache = (verdict.scope, verdict.model)
        put((cache, end), write, expires)
        if fingerprint is None:
            if verdict.conversation:
                put((cache, end, verdict.conversation), write, expires)
            return
        blocks = [marker.block for marker in fingerprint.markers] or [len(fingerprint.kinds) - 1]
        for block in blocks:
            entry = (write, block == blocks[-1])
            put((cache, hash_key, fingerprint.prefix(block)), entry, expires)

    def _credit_by_prefix(self, reader: Verdict, fingerprint: Fingerprint) -> bool:
        """Credit the deepest entry on the reader's prefix that its count agrees with."""
        get, cache, read = self._memory.get, (reader.scope, reader.model), reader.cache_read or 0
        for block in range(len(fingerprint.kinds) - 1, -1, -1):
            entry = get((cache, fingerprint.key, fingerprint.prefix(block)))
            if entry is not None:
                write, is_whole = entry
                if write.start < read and (is_whole or read <= write.end):
                    self._credit(write, read)
                    return True
        return False

    def _credit_by_count(self, reader: Verdict, fingerprint: Fingerprint | None) -> None:
        get, cache, read = self._memory.get, (reader.scope, reader.model), reader.cache_read or 0
        write = (reader.conversation and get((cache, read, reader.conversation))) or get(
            (cache, read)
        )
        # Where both have fingerprints, those have already said that it is another prompt.
        if write and (fingerprint is None or write.hash_key != fingerprint.key):
            self._credit(write, read)

    def _credit(self, write: Write, read: int) -> None:
        age = self._memory.now - write.verdict.time
        reached = min(read, write.end if age <= write.verdict.short_ttl else write.long_end)
        if reached > write.read_to:
            self._memory.on_rewind(self._amend, write, write.read_to)
            self._amend(write, reached)

    def _amend(self, write: Write, read_to: int) -> None:
        _settle(write, read_to)
        self.amended[write.verdict.digest] = write.verdict


def _settle(write: Write, read_to: int) -> None:
    write.read_to = read_to
    verdict = write.verdict
    verdict.unread_long = long = max(write.long_end - read_to, 0)
    verdict.unread_short = short = write.end - read_to - long
    verdict.unread_long_cost = long * write.rates.cache_write_long
    verdict.unread_short_cost = short * write.rates.cache_write
    ttl = write.long_ttl if long else verdict.short_ttl
    verdict.expires = verdict.time + ttl if long or short else 0
