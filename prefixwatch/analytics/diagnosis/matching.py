"""Finds a request's best earlier match in its template, across processes and conversations.

Prompts are indexed by their prefixes, within one cache, and by their last blocks, in any cache.
The second finds a conversation again after its start, its model or its route has changed.
"""

from typing import NamedTuple

from xxhash import xxh3_64_intdigest

from prefixwatch.analytics.diagnosis.seen import Seen
from prefixwatch.analytics.memory import Memory
from prefixwatch.analytics.verdict import is_held_out
from prefixwatch.core.difference import Comparison, block_hashes, compare
from prefixwatch.core.fingerprint import HASH_BYTES, Fingerprint
from prefixwatch.core.prompt import Kind

_CHECKPOINTS = (0, 1, 2, 4, 8, 16, 32)
"""Prefixes that are indexed, in blocks after the system text. Documents and examples end there."""

_LONGEST_TURN = 64
_MOST_DOCUMENTS = 64
_FROM_MODEL = bytes(
    value & 0x7F in (Kind.ASSISTANT, Kind.TOOL_USE, Kind.THINKING) for value in range(256)
)


class Sent(Seen, gc=False):
    fingerprint: Fingerprint


class Match(NamedTuple):
    earlier: Sent
    comparison: Comparison
    known: int
    """How many leading blocks its own cache has been sent before, by any call."""


class Index:
    """One call's way into the memory."""

    __slots__ = ("_cache", "_latest", "_memory", "_template", "call", "static")

    def __init__(self, memory: Memory, call: Sent) -> None:
        verdict, fingerprint = call.verdict, call.fingerprint
        self._memory, self.call, self.static = memory, call, fingerprint.static_blocks()
        self._template = xxh3_64_intdigest(verdict.template.encode(), fingerprint.key)
        params = sorted(fingerprint.params.items()) if fingerprint.params else ""
        cache = f"{verdict.model}\0{verdict.scope}\0{params}"
        self._cache = xxh3_64_intdigest(cache.encode(), self._template)
        self._latest: tuple[int, ...] = (self._cache, self._template)
        # A held-out call keeps the fault on purpose, so no fixed call is compared with it.
        if is_held_out(verdict.fixes):
            self._latest = (self._template ^ 3,)

    def deepest(self) -> tuple[Sent | None, int]:
        """The latest call with the longest prefix in common, and the blocks known to be in it."""
        get, hashes, cache = self._memory.get, self.call.fingerprint.hashes, self._cache
        blocks, static = len(hashes) // HASH_BYTES, self.static
        nearest = max(blocks - _LONGEST_TURN, static)
        for depth in range(blocks, nearest, -1):
            if earlier := get(xxh3_64_intdigest(hashes[: depth * HASH_BYTES], cache)):
                return earlier, depth
        for step in reversed(_CHECKPOINTS):
            if 0 < (depth := static + step) <= nearest and (
                earlier := get(xxh3_64_intdigest(hashes[: depth * HASH_BYTES], cache))
            ):
                return earlier, depth
        return None, 0

    def is_next_turn(self, depth: int) -> bool:
        """Whether the blocks after `depth` hold one answer at most, so no call came between."""
        return 0 not in self.call.fingerprint.kinds[depth:].translate(_FROM_MODEL).strip(b"\0")

    def best(self, deepest: Sent | None, known: int) -> Match | None:
        """Of the likely earlier calls, the one from which most could have been read."""
        get, fingerprint = self._memory.get, self.call.fingerprint
        latest = deepest or get(self._cache) or get(self._template) or get(self._latest[-1])
        candidates = [latest, self._by_tail(known)]
        if (documents := self._documents()) is not None:
            candidates.append(get(documents))
        best, most = None, -1.0
        if not known and candidates[1]:
            del candidates[0]
        for earlier in candidates:
            if earlier is not None and (best is None or earlier is not best.earlier):
                comparison = compare(earlier.fingerprint, fingerprint)
                if (kept := sum(comparison.kept)) > most:
                    best, most = Match(earlier, comparison, known), kept
        return best

    def enter(self, expires: int) -> None:
        fingerprint = self.call.fingerprint
        hashes, cache, static = fingerprint.hashes, self._cache, self.static
        blocks = len(fingerprint.kinds)
        depths = {blocks, blocks - 1, *[marker.block + 1 for marker in fingerprint.markers]}
        depths.update([static + step for step in _CHECKPOINTS if static + step < blocks])
        keys = [xxh3_64_intdigest(hashes[: depth * HASH_BYTES], cache) for depth in depths]
        keys += (*self._latest, self._tail(blocks))
        if blocks - 1 > static:
            # The last block may be a note that is never sent again.
            keys.append(self._tail(blocks - 1))
        if (documents := self._documents()) is not None:
            keys.append(documents)
        self._memory.put_all(keys, self.call, expires)

    def repeats(self, expires: int) -> bool:
        """Whether the same tenant sent this very request before. Remembers that it has now."""
        whole = self.call.fingerprint.hashes + self.call.verdict.tenant.encode()
        return bool(self._memory.swap(xxh3_64_intdigest(whole, self._cache ^ 1), True, expires))

    def _by_tail(self, known: int) -> Sent | None:
        """The call whose last blocks reappear latest in this one."""
        blocks = len(self.call.fingerprint.kinds)
        # An equal last block is a common question, not the same conversation.
        for end in range(blocks - 1, max(known, self.static, blocks - _LONGEST_TURN), -1):
            earlier: Sent | None = self._memory.get(self._tail(end))
            if earlier is not None:
                return earlier
        return None

    def _tail(self, end: int) -> int:
        start = max(end - 3, self.static)
        hashes = self.call.fingerprint.hashes[start * HASH_BYTES : end * HASH_BYTES]
        return xxh3_64_intdigest(hashes, self._template)

    def _documents(self) -> int | None:
        """A key for all but the question of a first turn, in whatever order it comes."""
        fingerprint = self.call.fingerprint
        first, last = len(fingerprint.tools), len(fingerprint.kinds) - 1
        if not 2 < last - first <= _MOST_DOCUMENTS or has_answer(fingerprint, last):
            return None
        blocks = sorted(block_hashes(fingerprint, first, last))
        return xxh3_64_intdigest(b"".join(blocks), self._cache ^ 2)


def has_answer(fingerprint: Fingerprint, end: int | None = None) -> bool:
    """Whether the blocks before `end` hold anything that the model wrote."""
    return 1 in fingerprint.kinds[:end].translate(_FROM_MODEL)
