"""Keeps answers in Redis, for any number of processes. It needs Redis 7 and no module."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from typing import Any

import msgspec
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from prefixwatch.client.responses.signatures import Crowd, Signatures
from prefixwatch.client.responses.store import Entry, StoreDown

_ANSWER, _CLAIM, _GROUP = (f"prefixwatch:1:{kind}:" for kind in ("answer", "claim", "group"))
_TIMEOUT_SECONDS = 0.25
_REST_SECONDS = 5
_PAGE = 2000
_MIRRORED_GROUPS = 1024
_MIRROR_SECONDS = 6 * 3600

_RELEASE = "if redis.call('get', KEYS[1]) == ARGV[1] then redis.call('del', KEYS[1]) end"


@dataclass
class _Mirror:
    """This process's copy of a group's signatures, which Redis holds as a stream."""

    signatures: Signatures = field(default_factory=Signatures)
    read_to: bytes = b"0"


class RedisStore:
    is_remote = True

    def __init__(self, url: str) -> None:
        self._redis: Any = redis.Redis.from_url(
            url,
            socket_timeout=_TIMEOUT_SECONDS,
            socket_connect_timeout=_TIMEOUT_SECONDS,
            # A connection that the server has closed while idle is worth one more try.
            retry=Retry(NoBackoff(), 1, supported_errors=(redis.ConnectionError,)),
        )
        self._resting_until = 0.0
        # Starting afresh now and then sheds the signatures of entries that have expired.
        self._mirror = lru_cache(_MIRRORED_GROUPS)(lambda group: _Mirror())
        self._mirrored_since = time.monotonic()

    def get(self, keys: Sequence[str]) -> list[Entry | None]:
        with self._reached():
            values = self._redis.mget([_ANSWER + key for key in keys]) if keys else []
        return [value and msgspec.msgpack.decode(value, type=Entry) for value in values]

    def put(self, key: str, entry: Entry, seconds: float) -> None:
        life = _milliseconds(seconds)
        with self._reached(), self._redis.pipeline() as commands:
            commands.set(_ANSWER + key, msgspec.msgpack.encode(entry), px=life)
            if meaning := entry.meaning:
                stream, oldest = _GROUP + meaning.group, _milliseconds(time.time() - seconds)
                commands.xadd(stream, {key: meaning.signature}, minid=oldest)
                commands.pexpire(stream, life)
            commands.execute()

    def nearest(self, group: str, signature: bytes, bits: int) -> tuple[list[Entry], Crowd]:
        if time.monotonic() > self._mirrored_since + _MIRROR_SECONDS:
            self._mirror.cache_clear()
            self._mirrored_since = time.monotonic()
        mirror = self._mirror(group)
        # One page a look-up, so that a new process catches up without stalling a call.
        with self._reached():
            page = self._redis.xrange(_GROUP + group, b"(" + mirror.read_to, count=_PAGE)
        for place, fields in page:
            for key, stored in fields.items():
                mirror.signatures.add(key.decode(), stored)
            mirror.read_to = place
        keys, crowd = mirror.signatures.nearest(signature, bits)
        entries = dict(zip(keys, self.get(keys), strict=True))
        for key, entry in entries.items():
            if entry is None:
                mirror.signatures.discard(key)
        # A cache with another embedder may have stored the same key since.
        return [e for e in entries.values() if e and e.meaning and e.meaning.group == group], crowd

    def claim(self, key: str, token: str, seconds: float) -> str:
        with self._reached():
            life = _milliseconds(seconds)
            holder = self._redis.set(_CLAIM + key, token, px=life, nx=True, get=True)
        return holder.decode() if holder else token

    def release(self, key: str, token: str) -> None:
        with self._reached():
            self._redis.eval(_RELEASE, 1, _CLAIM + key, token)

    def purge(self, pattern: str) -> int:
        self._resting_until = 0
        self._mirror.cache_clear()
        with self._reached():
            self._delete(_GROUP + pattern)
            return self._delete(_ANSWER + pattern)

    def _delete(self, pattern: str) -> int:
        found, count = self._redis.scan_iter(pattern, count=_PAGE), 0
        while keys := list(islice(found, _PAGE)):
            count += self._redis.unlink(*keys)
        return count

    @contextmanager
    def _reached(self) -> Iterator[None]:
        """After a failure Redis is left alone for a while, so that no more calls wait for it."""
        if time.monotonic() < self._resting_until:
            raise StoreDown("Redis failed a moment ago")
        try:
            yield
        except redis.RedisError as error:
            # A server that is full, or read-only, still answers reads at once.
            if not isinstance(error, redis.ResponseError):
                self._resting_until = time.monotonic() + _REST_SECONDS
            raise StoreDown(f"Redis failed ({type(error).__name__})") from error


def _milliseconds(seconds: float) -> int:
    return max(1, int(seconds * 1000))
