"""A simulated Anthropic API that obeys the real cache rules and keeps its own books."""

from dataclasses import dataclass
from itertools import accumulate

import msgspec
from xxhash import xxh3_64

from prefixwatch.core.clock import SECOND
from prefixwatch.core.prompt import Marker
from prefixwatch.core.rules import CacheRules, rules_for
from prefixwatch.core.usage import Json
from prefixwatch.core.wire.anthropic import read_prompt

FIRST_TOKEN = SECOND
"""An entry can be read once the response to its request has begun."""

_CHARS_PER_TOKEN = 4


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
        rules = rules_for(request["model"])
        prompt = read_prompt(request)
        chain = xxh3_64(request["model"].encode())
        keys, sizes = [], []
        for block in prompt.blocks:
            text = msgspec.json.encode((block.kind, block.value))
            chain.update(text)
            keys.append(chain.intdigest())
            sizes.append(len(text) // _CHARS_PER_TOKEN)
        ends = list(accumulate(sizes))
        markers = [marker for marker in prompt.markers if ends[marker.block] >= rules.min_tokens]

        found = self._read(keys, markers, rules, time)
        read = ends[found] if found >= 0 else 0
        written = {False: 0, True: 0}
        spans: list[_Span] = []
        for marker in markers:
            if marker.block > found:
                ttl = rules.long_ttl if marker.long and rules.long_ttl else rules.ttl
                tokens = ends[marker.block] - read - sum(written.values())
                written[marker.long] += tokens
                spans = [*spans, _Span(tokens, time + ttl)]
                self._entries[keys[marker.block]] = _Entry(
                    time + FIRST_TOKEN, time + ttl, ttl, spans
                )
        if spans:
            self._writes.append(spans)

        self._calls += 1
        return {
            "id": f"msg_simulated_{self._calls}",
            "type": "message",
            "role": "assistant",
            "model": request["model"],
            "content": [{"type": "text", "text": answer}],
            "stop_reason": "end_turn",
            "usage": {
                "input_tokens": ends[-1] - read - sum(written.values()),
                "cache_read_input_tokens": read,
                "cache_creation_input_tokens": sum(written.values()),
                "cache_creation": {
                    "ephemeral_5m_input_tokens": written[False],
                    "ephemeral_1h_input_tokens": written[True],
                },
                "output_tokens": len(answer) // _CHARS_PER_TOKEN + 1,
            },
        }

    def _read(self, keys: list[int], markers: list[Marker], rules: CacheRules, time: int) -> int:
        """The deepest block with a live entry, or -1. Each marker refreshes the entry it finds."""
        deepest: tuple[int, list[_Span]] = (-1, [])
        for marker in markers:
            for block in range(marker.block, max(marker.block - (rules.lookback or 1), -1), -1):
                entry = self._entries.get(keys[block])
                if entry and entry.readable <= time <= entry.expires:
                    entry.expires = time + entry.ttl
                    deepest = max(deepest, (block, entry.spans), key=lambda hit: hit[0])
                    break
        for span in deepest[1]:
            span.was_read = True
        return deepest[0]
