"""A simulated provider that obeys the real cache rules and keeps its own books."""

from dataclasses import dataclass
from itertools import accumulate

import msgspec
from xxhash import xxh3_64

from prefixwatch.core.clock import SECOND
from prefixwatch.core.prompt import Kind, Marker, Prompt, without
from prefixwatch.core.rules import CacheRules, rules_for
from prefixwatch.core.usage import Json, Usage
from prefixwatch.core.wire.anthropic import read_prompt

FIRST_TOKEN = SECOND
"""An entry can be read once the response to its request has begun."""

_CHARS_PER_TOKEN = 4
_PAGE = 128 * _CHARS_PER_TOKEN
"""An automatic cache holds whole pages of this many characters."""


@dataclass(slots=True)
class _Span:
    """Tokens that one call paid to write, up to one of its markers."""

    tokens: int
    expires: int
    was_read: bool = False


@dataclass(slots=True)
class _Entry:
    readable: int
    expires: int
    ttl: int
    spans: list[_Span]
    """What its writer paid for, all of which a read of this entry uses."""


class SimulatedProvider:
    """Calls must come in order of time."""

    def __init__(self) -> None:
        self._entries: dict[int, _Entry] = {}
        self._writes: list[list[_Span]] = []
        self._calls = 0

    def wasted_tokens(self, now: int) -> int:
        spans = (span for write in self._writes for span in write)
        return sum(span.tokens for span in spans if not span.was_read and span.expires < now)

    def wasted_writes(self, now: int) -> int:
        return sum(all(not s.was_read and s.expires < now for s in write) for write in self._writes)

    def respond(self, request: Json, time: int, answer: str = "Done.") -> Json:
        """Answer a request in Anthropic's format."""
        usage = self.serve(read_prompt(request), request["model"], time)
        written, long = usage.cache_write or 0, usage.cache_write_long or 0
        self._calls += 1
        return {
            "id": f"msg_simulated_{self._calls}",
            "type": "message",
            "role": "assistant",
            "model": request["model"],
            "content": [{"type": "text", "text": answer}],
            "stop_reason": "end_turn",
            "usage": {
                "input_tokens": usage.uncached,
                "cache_read_input_tokens": usage.cache_read,
                "cache_creation_input_tokens": written,
                "cache_creation": {
                    "ephemeral_5m_input_tokens": written - long,
                    "ephemeral_1h_input_tokens": long,
                },
                "output_tokens": len(answer) // _CHARS_PER_TOKEN + 1,
            },
        }

    def serve(self, prompt: Prompt, model: str, time: int) -> Usage:
        """The input counts of a prompt in any format."""
        rules = rules_for(model)
        late = {name: prompt.params.get(name) for name in rules.message_params}
        chain = xxh3_64(repr((model, without(prompt.params, *late))).encode())
        texts = [msgspec.json.encode((block.kind, block.value)) for block in prompt.blocks]
        if not rules.max_markers:
            whole = b"".join(texts)
            texts = [whole[at : at + _PAGE] for at in range(0, len(whole), _PAGE)]
        keys = []
        static = sum(block.kind <= Kind.SYSTEM for block in prompt.blocks)
        for number, text in enumerate(texts):
            chain.update(repr(late).encode() if rules.max_markers and number == static else b"")
            chain.update(text)
            keys.append(chain.intdigest())
        ends = list(accumulate(len(text) // _CHARS_PER_TOKEN for text in texts))
        if not rules.max_markers:
            return self._serve_automatic(keys, ends, rules, time)
        markers = [marker for marker in prompt.markers if ends[marker.block] >= rules.min_tokens]

        found = self._read(keys, markers, rules, time)
        read = ends[found] if found >= 0 else 0
        written = {False: 0, True: 0}
        spans: list[_Span] = []
        for marker in markers:
            ttl = rules.long_ttl if marker.long and rules.long_ttl else rules.ttl
            if marker.block > found:
                tokens = ends[marker.block] - read - sum(written.values())
                written[marker.long] += tokens
                spans = [*spans, _Span(tokens, time + ttl)]
                entry = _Entry(time + FIRST_TOKEN, time + ttl, ttl, spans)
                self._entries[keys[marker.block]] = entry
        if spans:
            self._writes.append(spans)
        return Usage(
            uncached=ends[-1] - read - sum(written.values()),
            cache_read=read,
            cache_write=sum(written.values()),
            cache_write_long=written[True],
        )

    def _serve_automatic(
        self, keys: list[int], ends: list[int], rules: CacheRules, time: int
    ) -> Usage:
        read = 0
        for key, end in zip(keys, ends, strict=True):
            entry = self._entries.get(key)
            if entry is None or entry.expires < time:
                entry = self._entries[key] = _Entry(time + FIRST_TOKEN, time, rules.ttl, [])
            entry.expires = time + rules.ttl
            if entry.readable <= time and end >= rules.min_tokens:
                read = end
        return Usage(uncached=ends[-1] - read, cache_read=read)

    def _read(self, keys: list[int], markers: list[Marker], rules: CacheRules, time: int) -> int:
        """The deepest block with a live entry, or -1. Each marker refreshes the entry it finds."""
        deepest: tuple[int, list[_Span]] = (-1, [])
        for marker in markers:
            beyond = max(marker.block - (rules.lookback or len(keys)), -1)
            for block in range(marker.block, beyond, -1):
                entry = self._entries.get(keys[block])
                if entry and entry.readable <= time <= entry.expires:
                    entry.expires = time + entry.ttl
                    deepest = max(deepest, (block, entry.spans), key=lambda hit: hit[0])
                    break
        for span in deepest[1]:
            span.was_read = True
        return deepest[0]
