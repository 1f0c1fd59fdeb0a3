"""Keeps answers in this process, and drops the least recently used when it is full."""

import os
import threading
import time
from collections import OrderedDict
from collections.abc import Sequence
from fnmatch import fnmatchcase

from prefixwatch.client.responses.signatures import Crowd, Signatures
from prefixwatch.client.responses.store import Entry

_OVERHEAD = 700
"""About how many bytes Python needs for an entry's keys and objects, and again for its meaning."""
_WORD_OVERHEAD = 100


class MemoryStore:
    is_remote = False

    def __init__(self, max_bytes: int) -> None:
        self._room = self._max_bytes = max_bytes
        self._entries: OrderedDict[str, tuple[float, Entry]] = OrderedDict()
        self._groups: dict[str, Signatures] = {}
        self._process = 0

    @property
    def _lock(self) -> threading.RLock:
        # The threads that held the lock and the claims do not exist in a forked child.
        if self._process != os.getpid():
            self._own_lock = threading.RLock()
            self._claims: dict[str, tuple[float, str]] = {}
            self._process = os.getpid()
        return self._own_lock

    def get(self, keys: Sequence[str]) -> list[Entry | None]:
        with self._lock:
            return [self._live(key) for key in keys]

    def put(self, key: str, entry: Entry, seconds: float) -> None:
        if _size(entry) > self._max_bytes:
            return
        with self._lock:
            self._drop(key)
            self._entries[key] = time.time() + seconds, entry
            self._room -= _size(entry)
            if meaning := entry.meaning:
                self._groups.setdefault(meaning.group, Signatures()).add(key, meaning.signature)
            while self._room < 0:
                self._drop(next(iter(self._entries)))

    def nearest(self, group: str, signature: bytes, bits: int) -> tuple[list[Entry], Crowd]:
        with self._lock:
            keys, crowd = (self._groups.get(group) or Signatures()).nearest(signature, bits)
            return [entry for entry in self.get(keys) if entry], crowd

    def claim(self, key: str, token: str, seconds: float) -> str:
        with self._lock:
            expires, holder = self._claims.get(key, (0, token))
            if expires > time.time():
                return holder
            self._claims[key] = time.time() + seconds, token
            return token

    def release(self, key: str, token: str) -> None:
        with self._lock:
            if key in self._claims and self._claims[key][1] == token:
                del self._claims[key]

    def purge(self, pattern: str) -> int:
        with self._lock:
            keys = [key for key in list(self._entries) if fnmatchcase(key, pattern)]
            count = sum(entry is not None for entry in self.get(keys))
            for key in keys:
                self._drop(key)
            return count

    def _live(self, key: str) -> Entry | None:
        expires, entry = self._entries.get(key, (0, None))
        if expires <= time.time():
            self._drop(key)
            return None
        self._entries.move_to_end(key)
        return entry

    def _drop(self, key: str) -> None:
        _, entry = self._entries.pop(key, (0, None))
        if entry is None:
            return
        self._room += _size(entry)
        if meaning := entry.meaning:
            self._groups[meaning.group].discard(key)
            if not self._groups[meaning.group]:
                del self._groups[meaning.group]


def _size(entry: Entry) -> int:
    size = len(entry.body) + _OVERHEAD
    if meaning := entry.meaning:
        size += len(meaning.question) + len(meaning.vector) + _OVERHEAD
        size += _WORD_OVERHEAD * len(meaning.question.split())
    return size
