"""A request with its blocks and their digests, as each fix reads it and passes it on."""

from collections.abc import Iterable
from functools import cached_property

import msgspec
from xxhash import xxh3_64_intdigest

from prefixwatch.core.prompt import Block, Kind
from prefixwatch.core.usage import Json
from prefixwatch.core.wire import WireFormat
from prefixwatch.core.wire.editing import Draft

MOVED = "[context "
"""Begins the label of each piece of text that was moved."""
REMINDER = "<system-reminder>\n"

CHARS_PER_TOKEN = 4
_MEDIA_CHARS = 6000
_ANSWERS = (Kind.ASSISTANT, Kind.TOOL_USE, Kind.THINKING)

encode = msgspec.json.Encoder(enc_hook=repr).encode
encode_sorted = msgspec.json.Encoder(enc_hook=repr, order="sorted").encode


class View:
    def __init__(self, request: Json, wire: WireFormat, earlier: "View | None" = None) -> None:
        self.request, self.wire = request, wire
        self.prompt = wire.read_prompt(request)
        self.blocks = blocks = self.prompt.blocks
        self._measured: dict[int, tuple[int, int, Block]] = earlier._measured if earlier else {}
        self.hides_marker: bool = bool(earlier and earlier.hides_marker)
        """It has a marker in a place that `prompt` does not tell of."""
        self.tools = self._end_of(Kind.TOOL, 0)
        """How many blocks are tools."""
        self.static = self._end_of(Kind.SYSTEM, self.tools)
        """How many blocks are tools or system text."""
        self.stable = len(blocks)
        """How many blocks come before the text that was moved to the end."""
        while self.stable > self.static and _is_late(blocks[self.stable - 1]):
            self.stable -= 1

    def after(self, draft: Draft) -> "View":
        return View(draft.request, self.wire, self)

    @property
    def system(self) -> list[Block]:
        return self.blocks[self.tools : self.static]

    @cached_property
    def measures(self) -> list[tuple[int, int, Block]]:
        """Each block's digest and size. The block is kept so that its id stays its own."""
        known = self._measured
        return [known.get(id(block.value)) or self._measure(block) for block in self.blocks]

    @cached_property
    def answers(self) -> list[int]:
        """The first block of each of the model's earlier answers."""
        found, was_answer = [], False
        for at, block in enumerate(self.blocks):
            is_answer = block.kind in _ANSWERS
            if is_answer and not was_answer:
                found.append(at)
            was_answer = is_answer
        return found

    def chain(self, start: int, end: int, key: int = 0) -> list[int]:
        """For each of these blocks, a key that stands for it and those before it."""
        return [key := hash((key, digest)) for digest, _, _ in self.measures[start:end]]

    def _measure(self, block: Block) -> tuple[int, int, Block]:
        if isinstance(block.value, str):
            data = block.value.encode(errors="surrogatepass")
        else:
            data = encode(block.value)
            self.hides_marker |= b'"cache_control":{' in data
        size = _MEDIA_CHARS if block.kind is Kind.MEDIA else len(data)
        measure = self._measured[id(block.value)] = xxh3_64_intdigest(data), size, block
        return measure

    def _end_of(self, kind: Kind, start: int) -> int:
        rest = range(start, len(self.blocks))
        return next((at for at in rest if self.blocks[at].kind is not kind), len(self.blocks))


def _is_late(block: Block) -> bool:
    if block.kind is Kind.SYSTEM:
        return True
    return isinstance(block.value, str) and block.value.startswith((MOVED, REMINDER + MOVED))


def forget_oldest(memory: dict, limit: int) -> None:  # type: ignore[type-arg]
    """Halve a dict that has outgrown its limit."""
    if len(memory) > limit:
        oldest: Iterable[object] = list(memory)[: len(memory) - limit // 2]
        for key in oldest:
            memory.pop(key, None)
