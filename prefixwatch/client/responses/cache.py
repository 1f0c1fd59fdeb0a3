"""The layer that looks a call up before it is sent, and stores its answer afterwards."""

import asyncio
import os
import threading
import time
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import timedelta
from typing import TYPE_CHECKING, Literal, NamedTuple

from prefixwatch.client.call import Answer, Call, Layer
from prefixwatch.client.guard import Guard, warn_once
from prefixwatch.client.labels import as_name
from prefixwatch.client.responses.endings import Ending, ending_of
from prefixwatch.client.responses.in_memory import MemoryStore
from prefixwatch.client.responses.keys import Keys, keys_of, owner_pattern
from prefixwatch.client.responses.store import Entry, Meaning, Store, StoreDown

if TYPE_CHECKING:
    from prefixwatch.client.responses.semantic import Embedder, Matcher, Verifier

SHADOW_TAG = "would_hit"
DEFAULT_SIMILARITY = 0.8
MAX_ANSWER_BYTES = 4 << 20
_MATCHES = ("exact", "normalized", "semantic")
_storing = Guard("storing an answer")


class SemanticHit(NamedTuple):
    asked: str
    stored: str
    similarity: float


@dataclass
class _Lookup:
    """One call's dealings with the cache."""

    keys: Keys
    meaning: Meaning | None = None
    hit: Answer | None = None
    layer: str = "miss"
    token: str | None = None
    """Set once it has tried to claim its key."""
    awaited: str | None = None
    """The token of the identical call that it is waiting for."""
    caller: tuple[int, object] = field(default_factory=lambda: (threading.get_ident(), None))


class ResponseCache(Layer):
    """Give it to `optimize(client, responses=...)`. docs/response-cache.md has the details."""

    def __init__(
        self,
        match: Literal["exact", "normalized", "semantic"] = "exact",
        *,
        redis: str | None = None,
        ttl: float | timedelta = timedelta(days=1),
        templates: Iterable[str] | None = None,
        shadow: bool = False,
        max_bytes: int = 256 << 20,
        max_wait: float = 60,
        embedder: "Embedder | None" = None,
        similarity: float = DEFAULT_SIMILARITY,
        verify: "Verifier | None" = None,
    ) -> None:
        self._ttl = ttl.total_seconds() if isinstance(ttl, timedelta) else ttl
        if match not in _MATCHES:
            raise ValueError(f"match must be one of {', '.join(_MATCHES)}, not {match!r}")
        if min(self._ttl, max_bytes, max_wait, similarity) <= 0 or similarity > 1:
            raise ValueError("ttl, max_bytes and max_wait must be over 0, and similarity in (0, 1]")
        names = [templates] if isinstance(templates, str) else templates
        self._templates = None if names is None else set(map(as_name, names))
        self._match, self._shadow, self._max_wait = match, shadow, max_wait
        self._store: Store = MemoryStore(max_bytes)
        self._matcher: Matcher | None = None
        if redis:
            with _extra("redis"):
                from prefixwatch.client.responses.in_redis import RedisStore
            self._store = RedisStore(redis)
        if match == "semantic":
            with _extra("semantic"):
                from prefixwatch.client.responses import semantic

                self._matcher = semantic.Matcher(embedder, verify, similarity)
        self._open: dict[str, _Lookup] = {}
        self.counts: Counter[str] = Counter()
        """This process's look-ups: exact, normalized, semantic and miss."""
        self.semantic_hits: deque[SemanticHit] = deque(maxlen=100)
        """The latest, for a person to judge. They stay in this process."""

    def purge(self, *, template: object = None, tenant: object = None) -> int:
        """Forget the answers of a template, a tenant, both, or all. Gives their number."""
        if "" in (template, tenant):
            raise ValueError("cannot purge by an empty name")
        return self._store.purge(owner_pattern(as_name(tenant), as_name(template)))

    def before(self, call: Call) -> Answer | None:
        if lookup := self._begin(call):
            for pause in self._pauses():
                if self._look(lookup):
                    break
                time.sleep(pause)
            return self._serve(call, lookup)
        return None

    async def before_async(self, call: Call) -> Answer | None:
        if lookup := self._begin(call):
            lookup.caller = threading.get_ident(), asyncio.current_task()
            is_slow = self._store.is_remote or lookup.keys.question is not None
            for pause in self._pauses():
                if await asyncio.to_thread(self._look, lookup) if is_slow else self._look(lookup):
                    break
                await asyncio.sleep(pause)
            return self._serve(call, lookup)
        return None

    def after(self, call: Call, answer: Answer | None) -> None:
        lookup = call.notes.get(self)
        if lookup is None or lookup.hit:
            return
        self._open.pop(lookup.token, None)
        if self._store.is_remote:
            with suppress(RuntimeError):  # No event loop is running, so none can be held up.
                asyncio.get_running_loop().run_in_executor(None, self._keep, lookup, answer)
                return
        self._keep(lookup, answer)

    def _begin(self, call: Call) -> _Lookup | None:
        if self._templates is not None and call.labels.template not in self._templates:
            return None
        # The provider adds such a call to state of its own, and answers from that state.
        if call.original.get("conversation") or call.original.get("container"):
            return None
        if self._matcher and not call.labels.tenant:
            warn_once("questions are matched by meaning only inside prefixwatch.tenant(...)")
        embedder = self._matcher.name if self._matcher else None
        keys = keys_of(call, normalise=self._match != "exact", embedder=embedder)
        lookup = call.notes[self] = _Lookup(keys)
        return lookup

    def _pauses(self) -> Iterator[float]:
        started = time.monotonic()
        while (waited := time.monotonic() - started) < self._max_wait:
            yield min(0.001 + waited / 10, 0.05)

    def _look(self, lookup: _Lookup) -> bool:
        """False while an identical call is in flight, and this one should wait for its answer."""
        with _store_may_be_down():
            if lookup.token is None:
                if self._find(lookup) or self._find_by_meaning(lookup) or self._shadow:
                    return True
                lookup.token = os.urandom(12).hex()
            holder = self._store.claim(lookup.keys.entry, lookup.token, self._max_wait)
            # An answer is stored before its claim is released, so this look cannot miss it.
            if self._find(lookup):
                self._store.release(lookup.keys.entry, lookup.token)
                return True
            # If the awaited call failed, the others go ahead together instead of one by one.
            lookup.awaited = lookup.awaited or holder
            is_waiting = holder == lookup.awaited != lookup.token
            return not is_waiting or self._blocks(lookup, holder)
        return True

    def _blocks(self, lookup: _Lookup, holder: str) -> bool:
        """Whether waiting would keep the holder's stream from ever being read."""
        other, (thread, task) = self._open.get(holder), lookup.caller
        return other is not None and other.caller[0] == thread and task in (None, other.caller[1])

    def _find(self, lookup: _Lookup) -> bool:
        [entry] = self._store.get([lookup.keys.entry])
        if entry:
            lookup.hit = Answer(entry.body, entry.content_type)
            lookup.layer = "exact" if entry.exact == lookup.keys.exact else "normalized"
        return entry is not None

    def _find_by_meaning(self, lookup: _Lookup) -> bool:
        question = lookup.keys.question
        if self._matcher is None or question is None:
            return False
        lookup.meaning = self._matcher.meaning_of(question, lookup.keys.group)
        match = lookup.meaning and self._matcher.best_match(self._store, lookup.meaning)
        if match:
            lookup.hit = Answer(match.entry.body, match.entry.content_type)
            lookup.layer = "semantic"
            self.semantic_hits.append(SemanticHit(question, match.question, match.similarity))
        return bool(match)

    def _serve(self, call: Call, lookup: _Lookup) -> Answer | None:
        self.counts[lookup.layer] += 1
        if lookup.hit is None:
            if lookup.token:
                self._open[lookup.token] = lookup
        elif self._shadow:
            call.tags[SHADOW_TAG] = lookup.layer
        else:
            call.served_by = lookup.layer
            return lookup.hit
        return None

    def _keep(self, lookup: _Lookup, answer: Answer | None) -> None:
        keys = lookup.keys
        with _storing, _store_may_be_down():
            if answer and len(answer.body) <= MAX_ANSWER_BYTES and (ending := ending_of(answer)):
                meaning = lookup.meaning if ending is Ending.TEXT else None
                entry = Entry(answer.body, answer.content_type, keys.exact, meaning)
                self._store.put(keys.entry, entry, self._ttl)
        if lookup.token:
            with _store_may_be_down():
                self._store.release(keys.entry, lookup.token)


@contextmanager
def _store_may_be_down() -> Iterator[None]:
    try:
        yield
    except StoreDown as error:
        warn_once(f"{error}; calls go to the provider until the response cache's store is back")


@contextmanager
def _extra(name: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise ImportError(f"this needs Prefixwatch's [{name}] extra: {error}") from error
