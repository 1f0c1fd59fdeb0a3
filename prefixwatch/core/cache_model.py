"""The model of a provider's prompt cache: what each request would read and write.

It is pure, and knows prompts only by their fingerprints:

    cache = CacheModel()
    prefixes = prefixes_of(fingerprint, model, scope=scope, tokens=reported_input)
    served = cache.serve(prefixes, fingerprint.markers, time)
"""

from collections.abc import Sequence
from itertools import accumulate

import msgspec
from xxhash import xxh3_64_intdigest

from prefixwatch.core.clock import SECOND
from prefixwatch.core.fingerprint import HASH_BYTES, STARTS_MESSAGE, Fingerprint
from prefixwatch.core.prompt import Kind, Marker
from prefixwatch.core.rules import CacheRules, rules_for

FIRST_TOKEN = SECOND
"""How long a response takes to begin, where that was not measured. Its writes are readable then."""

_PLAIN_KINDS = bytes(value & ~STARTS_MESSAGE for value in range(256))
_RUNS = (Kind.TOOL_USE, Kind.TOOL_RESULT)


class Prefixes(msgspec.Struct, gc=False):
    """A prompt as a cache can hold it: one prefix for each block, ending with that block."""

    rules: CacheRules
    keys: list[int]
    """Equal only where the text so far, the model, the scope and the parameters are."""
    ends: list[int]
    """The tokens of each prefix."""
    tokens: int
    """Of the whole prompt, which may go on after its last block."""
    kinds: bytes = b""
    joins_tool_runs: bool = False

    def reach(self, block: int) -> int:
        """The earliest block that a marker on this one looks back to."""
        left = self.rules.lookback
        if left is None or block < left:
            return 0
        if not self.joins_tool_runs:
            return block - left + 1
        kinds = self.kinds
        while block:
            if kinds[block] not in _RUNS or kinds[block - 1] != kinds[block]:
                left -= 1
                if not left:
                    break
            block -= 1
        return block


class Served(msgspec.Struct, gc=False):
    """Disjoint counts, as in a record. An automatic cache bills no writes."""

    uncached: int
    read: int = 0
    write: int = 0
    write_long: int = 0
    found: int = -1
    """The last block that was read."""
    held: int = -1
    """The last block that is in the cache after the call."""


class _Entry(msgspec.Struct, gc=False):
    tokens: int
    readable: int
    expires: int
    ttl: int


def prefixes_of(
    fingerprint: Fingerprint,
    model: str,
    *,
    scope: str = "",
    provider: str | None = None,
    tokens: int | None = None,
    cached: int = 0,
) -> Prefixes:
    """Block sizes are estimates, so they are scaled to what the provider reported, if given:
    `tokens` in all, of which `cached` were read or written and so end at the last marker.
    """
    rules = rules_for(model)
    kinds = fingerprint.kinds.translate(_PLAIN_KINDS)
    sizes = list(accumulate(fingerprint.tokens()))
    if tokens is None:
        tokens = round(sizes[-1]) if sizes else 0
    if cached and rules.max_markers and fingerprint.markers:
        cut = max(marker.block for marker in fingerprint.markers) + 1
        ends = _scaled(sizes[:cut], 0, 0, cached)
        ends += _scaled(sizes[cut:], sizes[cut - 1], cached, tokens)
    else:
        ends = _scaled(sizes, 0, 0, tokens)
    keys = _keys(fingerprint, kinds, rules, repr((model, scope, fingerprint.key)))
    joins = rules.joins_tool_runs and provider in (None, "anthropic")
    return Prefixes(rules, keys, ends, tokens, kinds, joins)


def _scaled(sizes: list[float], before: float, start: int, end: int) -> list[int]:
    scale = (end - start) / (sizes[-1] - before or 1) if sizes else 0
    return [start + round((size - before) * scale) for size in sizes]


def _keys(fingerprint: Fingerprint, kinds: bytes, rules: CacheRules, cache: str) -> list[int]:
    """Chain the block hashes. A parameter joins the chain at the first part that depends on it."""
    params = [cache, "", ""]
    for name, value in sorted(fingerprint.params.items()):
        part = 2 if name in rules.message_params else 1 if name in rules.system_params else 0
        params[part] += f" {name}={value}"
    hashes, keys, key, start = fingerprint.hashes, [], 0, 0
    ends = (len(kinds) - len(kinds.lstrip(leading)) for leading in (b"\0", b"\0\1", _PLAIN_KINDS))
    for text, end in zip(params, ends, strict=True):
        key = xxh3_64_intdigest(text.encode(), key)
        for at in range(start * HASH_BYTES, end * HASH_BYTES, HASH_BYTES):
            key = xxh3_64_intdigest(hashes[at : at + HASH_BYTES], key)
            keys.append(key)
        start = end
    return keys


class CacheModel:
    """Calls must come in order of time. Capacity is unlimited, and nothing is evicted early."""

    def __init__(self, ttl: int | None = None) -> None:
        """With `ttl`, every entry lives that long, whatever the provider offers."""
        self._ttl = ttl
        self._entries: dict[int, _Entry] = {}

    def serve(
        self, prefixes: Prefixes, markers: Sequence[Marker], time: int, delay: int = FIRST_TOKEN
    ) -> Served:
        """Take a call that starts at `time`, and whose response begins `delay` later."""
        rules, ends = prefixes.rules, prefixes.ends
        if not rules.max_markers:
            return self._serve_automatic(prefixes, time, delay)
        markers = [marker for marker in markers if ends[marker.block] >= rules.min_tokens]
        if not markers:
            return Served(prefixes.tokens)
        found = max([self._look_back(prefixes, marker.block, time) for marker in markers])
        read = self._tokens_at(prefixes, found)
        end = long_end = read
        for marker in markers:
            long_ttl = rules.long_ttl if marker.long else None
            if marker.block > found:
                end = max(end, ends[marker.block])
                long_end = end if long_ttl else long_end
            ttl = self._ttl or long_ttl or rules.ttl
            self._enter(prefixes.keys[marker.block], ends[marker.block], time, delay, ttl)
        held = markers[-1].block
        return Served(prefixes.tokens - end, read, end - read, long_end - read, found, held)

    def peek(self, prefixes: Prefixes, time: int) -> tuple[int, int]:
        """The last block and the tokens of the longest readable prefix, wherever markers are."""
        found = self._deepest(prefixes.keys, len(prefixes.keys) - 1, 0, time)
        return found, self._tokens_at(prefixes, found)

    def warm(self, prefixes: Prefixes, marker: Marker, tokens: int, time: int) -> None:
        """Hold a prefix that some call outside the model has written."""
        ttl = self._ttl or (marker.long and prefixes.rules.long_ttl) or prefixes.rules.ttl
        self._entries[prefixes.keys[marker.block]] = _Entry(tokens, time, time + ttl, ttl)

    def keep_alive(self, key: int, until: int) -> None:
        """Have an entry refreshed up to a time, unless a call reads it first."""
        entry = self._entries[key]
        entry.expires = until + entry.ttl

    def forget_expired(self, time: int) -> None:
        self._entries = {key: e for key, e in self._entries.items() if e.expires >= time}

    def _serve_automatic(self, prefixes: Prefixes, time: int, delay: int) -> Served:
        rules = prefixes.rules
        shortest = 0 if rules.reads_short_prefixes else rules.min_tokens
        if prefixes.tokens < shortest:
            return Served(prefixes.tokens)
        found, read = self.peek(prefixes, time)
        read -= read % rules.read_step
        if read < shortest:
            found, read = -1, 0
        ttl = self._ttl or rules.ttl
        for key, tokens in zip(prefixes.keys, prefixes.ends, strict=True):
            self._enter(key, tokens, time, delay, ttl)
        return Served(prefixes.tokens - read, read, 0, 0, found, len(prefixes.keys) - 1)

    def _look_back(self, prefixes: Prefixes, marked: int, time: int) -> int:
        """The block of the entry that a marker finds, and so refreshes; or -1."""
        # Most markers find an entry close by, which spares working out how far they reach.
        near = max(marked - (prefixes.rules.lookback or marked + 1) + 1, 0)
        block = self._deepest(prefixes.keys, marked, near, time)
        if block < 0 and near:
            block = self._deepest(prefixes.keys, near - 1, prefixes.reach(marked), time)
        if block >= 0:
            entry = self._entries[prefixes.keys[block]]
            entry.expires = time + entry.ttl
        return block

    def _deepest(self, keys: list[int], last: int, first: int, time: int) -> int:
        get = self._entries.get
        for block in range(last, first - 1, -1):
            entry = get(keys[block])
            if entry is not None and entry.readable <= time <= entry.expires:
                return block
        return -1

    def _tokens_at(self, prefixes: Prefixes, block: int) -> int:
        """Its writer's count, since a read gives back just what was written."""
        return min(self._entries[prefixes.keys[block]].tokens, prefixes.tokens) if block >= 0 else 0

    def _enter(self, key: int, tokens: int, time: int, delay: int, ttl: int) -> None:
        entry = self._entries.get(key)
        if entry is None or entry.expires < time:
            self._entries[key] = _Entry(tokens, time + delay, time + ttl, ttl)
            return
        if entry.readable > time:
            # Of parallel writers, the first to answer makes the entry readable.
            entry.readable = min(entry.readable, time + delay)
            entry.ttl = max(entry.ttl, ttl)
        entry.expires = time + entry.ttl
