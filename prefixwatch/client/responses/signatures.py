"""Finds the few signatures that are closest to one among very many, and how ordinary it is."""

import threading
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

SIDE_BYTES = 64
_CANDIDATES = 8


class Crowd(NamedTuple):
    """How a question stands among the stored ones."""

    stored: int
    close: int
    sharing: Mapping[str, int]
    """For each of its words, how many stored questions have it."""


def signature_of(sides: bytes, words: Iterable[str]) -> bytes:
    """Each bit says on which side of a plane a vector lies, so close vectors share most bits."""
    return sides + " ".join(sorted(set(words))).encode()


class Signatures:
    def __init__(self) -> None:
        self._sides = bytearray()
        self._keys: list[str] = []
        self._held: dict[str, tuple[int, bytes]] = {}
        """Each key's place and words."""
        self._sharing: Counter[bytes] = Counter()
        self._lock = threading.RLock()

    def __len__(self) -> int:
        return len(self._keys)

    def add(self, key: str, signature: bytes) -> None:
        sides, words = signature[:SIDE_BYTES], signature[SIDE_BYTES:]
        with self._lock:
            if key not in self._held:
                self._held[key] = len(self._keys), words
                self._keys.append(key)
                self._sides += sides
                self._sharing.update(words.split())

    def discard(self, key: str) -> None:
        with self._lock:
            if key not in self._held:
                return
            place, words = self._held.pop(key)
            for word in words.split():
                self._sharing[word] -= 1
                if not self._sharing[word]:
                    del self._sharing[word]
            last, sides = self._keys.pop(), self._sides[-SIDE_BYTES:]
            del self._sides[-SIDE_BYTES:]
            if last != key:
                self._keys[place], self._held[last] = last, (place, self._held[last][1])
                self._sides[place * SIDE_BYTES : (place + 1) * SIDE_BYTES] = sides

    def nearest(self, signature: bytes, bits: int) -> tuple[list[str], Crowd]:
        import numpy as np  # Only semantic matching needs it, and it is an extra.

        asked, words = np.frombuffer(signature[:SIDE_BYTES], np.uint64), signature[SIDE_BYTES:]
        with self._lock:
            differing = np.frombuffer(self._sides, np.uint64).reshape(-1, len(asked)) ^ asked
            distances = np.einsum("ij->i", np.bitwise_count(differing), dtype=np.uint16)
            close = np.flatnonzero(distances <= bits)
            closest = close[np.argsort(distances[close], kind="stable")[:_CANDIDATES]]
            sharing = {word.decode(): self._sharing[word] for word in words.split()}
            return [self._keys[place] for place in closest], Crowd(len(self), len(close), sharing)
