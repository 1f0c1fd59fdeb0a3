"""Finds the few signatures that are closest to one, among very many."""

import threading

SIGNATURE_BYTES = 64
_CANDIDATES = 8


class Signatures:
    """Each bit says on which side of a plane a vector lies, so close vectors share most bits."""

    def __init__(self) -> None:
        self._bits = bytearray()
        self._keys: list[str] = []
        self._places: dict[str, int] = {}
        self._lock = threading.RLock()

    def __len__(self) -> int:
        return len(self._keys)

    def add(self, key: str, signature: bytes) -> None:
        with self._lock:
            if key not in self._places:
                self._places[key] = len(self._keys)
                self._keys.append(key)
                self._bits += signature

    def discard(self, key: str) -> None:
        with self._lock:
            place = self._places.pop(key, None)
            if place is None:
                return
            last, bits = self._keys.pop(), self._bits[-SIGNATURE_BYTES:]
            del self._bits[-SIGNATURE_BYTES:]
            if last != key:
                self._keys[place], self._places[last] = last, place
                self._bits[place * SIGNATURE_BYTES : (place + 1) * SIGNATURE_BYTES] = bits

    def nearest(self, signature: bytes, bits: int) -> list[str]:
        import numpy as np  # Only semantic matching needs it, and it is an extra.

        asked = np.frombuffer(signature, np.uint64)
        with self._lock:
            differing = np.frombuffer(self._bits, np.uint64).reshape(-1, len(asked)) ^ asked
            distances = np.einsum("ij->i", np.bitwise_count(differing), dtype=np.uint16)
            close = np.flatnonzero(distances <= bits)
            closest = close[np.argsort(distances[close], kind="stable")[:_CANDIDATES]]
            return [self._keys[place] for place in closest]
