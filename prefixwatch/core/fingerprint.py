"""A request's shape without its text: keyed hashes and sizes of its blocks and system lines."""

import re
import struct
from hashlib import blake2b
from typing import Any

import msgspec
from xxhash import xxh3_64_intdigest, xxh3_128_digest

from prefixwatch.core.prompt import Block, Kind, Marker, Prompt
from prefixwatch.core.sketch import Sketcher, phrases_of, unlined_text

VERSION = 1
HASH_BYTES = 5
HEAD_CHARS = 4000
"""The first 1,000 tokens, which prefix stability compares."""

STARTS_MESSAGE = 0x80
"""Set in a block's kind byte when it is the first of its message."""

_CHARS_PER_TOKEN = 4
_MEDIA_TOKENS = 1500
_SIZE_UNIT = 64
_LARGEST_HALF_FLOAT = 65504
_REMEMBERED_LINES = 50_000
_PASSAGE_BYTES = 4096
_STATIC_KINDS = bytes(
    kind | flag for kind in (Kind.TOOL, Kind.SYSTEM) for flag in (0, STARTS_MESSAGE)
)
_INSIDE_MESSAGE = bytes(range(STARTS_MESSAGE))
_SKETCHED_BLOCKS = 2
_GENERIC_BYTES = 400
"""System text this short, such as "You are a helpful assistant", may serve many apps."""

_TIME = re.compile(
    rb"\d{4}[-/]\d\d[-/]\d\d|\b\d\d?:\d\d\b|\b\d\d?[./]\d\d?[./]\d{4}\b|\b1[6-9]\d{8}(\d{3})?\b"
    rb"|\b(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]*\.? \d",
    re.IGNORECASE,
)
_ID = re.compile(
    rb"\b[0-9a-fA-F]{8}-[0-9a-fA-F]{4}-|\b(?=\w{0,40}\d\d|\w{0,40}\d[a-zA-Z]{1,9}\d)\w{8}|[#=_-]\d{4}"
)
_LOOKS_LIKE_TIME, _LOOKS_LIKE_ID = 1, 2
_AS_BITS = {
    look: bytes(ord("1" if value == look else "0") for value in range(256))
    for look in (_LOOKS_LIKE_TIME, _LOOKS_LIKE_ID)
}

_encode = msgspec.json.Encoder().encode
_encode_sorted = msgspec.json.Encoder(order="sorted").encode


class SystemLines(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """The lines of one system block."""

    hashes: bytes
    """One byte a line, which is 0 for a blank one."""
    times: bytes
    """A little-endian bit set of the lines that seem to hold a date or a time."""
    ids: bytes
    sketch: bytes = b""
    """Stands in for the line hashes where the lines are too few to say much."""

    def phrases(self) -> set[int]:
        return phrases_of(self.sketch)

    def looks_like(self, line: int) -> str | None:
        """What the line, counted from 0, seems to hold."""
        for look, bits in (("timestamp", self.times), ("id", self.ids)):
            if int.from_bytes(bits, "little") >> line & 1:
                return look
        return None


class Fingerprint(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """Nine bytes a block, and a little over one a system line."""

    version: int
    key: int
    """Names the hash key. Fingerprints made with different keys are never compared."""
    hashes: bytes
    """`HASH_BYTES` a block, unchained, so a block can be found again in another place."""
    shapes: bytes
    """One byte a block that ignores the order of JSON keys."""
    sizes: bytes
    kinds: bytes
    markers: tuple[Marker, ...]
    tools: tuple[str, ...]
    system: tuple[SystemLines, ...]
    params: dict[str, int]
    head: int
    """Hash of the first `HEAD_CHARS` characters of tools and system text."""
    static: int
    """Hash of all tools and system text."""
    continued: bool
    opening: bytes = b""
    """A sketch of the first message, where tools and system text are absent or tiny."""

    def __post_init__(self) -> None:
        blocks = len(self.kinds)
        if self.version != VERSION:
            raise ValueError(f"version {self.version} is not known: upgrade the service")
        lengths = len(self.hashes), len(self.shapes), len(self.sizes)
        if lengths != (blocks * HASH_BYTES, blocks, blocks * 2):
            raise ValueError("its parts differ in length")
        if any(not 0 <= marker.block < blocks for marker in self.markers):
            raise ValueError("a marker points at no block")

    def kind(self, block: int) -> Kind:
        return Kind(self.kinds[block] & ~STARTS_MESSAGE)

    def static_blocks(self) -> int:
        """How many blocks of tools and system text come before the messages."""
        return len(self.kinds) - len(self.kinds.lstrip(_STATIC_KINDS))

    def message_of(self, block: int) -> int:
        """The index of a block's message."""
        return max(len(self.kinds[: block + 1].translate(None, _INSIDE_MESSAGE)) - 1, 0)

    def tokens(self) -> list[float]:
        """The estimated tokens of each block. Only their proportions are to be trusted."""
        return [size * _SIZE_UNIT for size in struct.unpack(f"<{len(self.kinds)}e", self.sizes)]

    def prefix(self, block: int) -> bytes:
        """What identifies the prompt up to the end of a block."""
        return self.hashes[: (block + 1) * HASH_BYTES]


pack = msgspec.msgpack.Encoder().encode
unpack = msgspec.msgpack.Decoder(Fingerprint).decode


class Fingerprinter:
    """Makes fingerprints under one key."""

    def __init__(self, secret: str | None = None) -> None:
        key = blake2b((secret or "").encode(), digest_size=32, person=b"prefixwatch").digest()
        # XXH3 is fast but is no MAC, so it only shortens what the keyed BLAKE2 is given.
        self._mac = blake2b(key=key, digest_size=8)
        self.key = self._number(b"key", 4) if secret else 0
        self._lines: dict[int, bytes] = {}
        self._sketch = Sketcher(self._digest)

    def __call__(self, prompt: Prompt) -> Fingerprint:
        hashes, shapes, kinds = bytearray(), bytearray(), bytearray()
        sizes, tools, static = [], [], []
        system: list[bytes] = []
        message = -1
        for block in prompt.blocks:
            is_text = isinstance(block.value, str)
            data = _bytes_of(block.value)
            digest = self._digest(data, block.kind)
            hashes += digest[:HASH_BYTES]
            shape = digest if is_text else self._digest(_encode_sorted(block.value), block.kind)
            shapes.append(shape[-1])
            starts = block.message not in (message, -1)
            kinds.append(block.kind | STARTS_MESSAGE if starts else block.kind)
            message = block.message
            sizes.append(_size(block, data))
            if block.kind is Kind.TOOL:
                tools.append(block.name[:128])
                static.append(data)
            elif block.kind is Kind.SYSTEM:
                system.append(data)
                static.append(data)
        text = _static_text(prompt, static, len(tools))
        head = text[: 4 * HEAD_CHARS].decode(errors="ignore")[:HEAD_CHARS].encode()
        sketched = sorted(system, key=len)[-_SKETCHED_BLOCKS:]
        return Fingerprint(
            VERSION,
            self.key,
            bytes(hashes),
            bytes(shapes),
            struct.pack(f"<{len(sizes)}e", *sizes),
            bytes(kinds),
            tuple(prompt.markers),
            tuple(tools),
            tuple(self._system_lines(data, data in sketched) for data in system),
            {name: self._number(_encode_sorted(value), 4) for name, value in prompt.params.items()},
            self._number(head, 6),
            self._number(text, 6),
            prompt.continued,
            self._opening(prompt, text, bool(static)),
        )

    def _opening(self, prompt: Prompt, text: bytes, has_static: bool) -> bytes:
        if not has_static:
            return self._sketch(text)
        if len(text) > _GENERIC_BYTES:
            return b""
        first = next((b.value for b in prompt.blocks if b.kind is Kind.USER), "")
        is_long = isinstance(first, str) and len(first) > 2 * _GENERIC_BYTES
        return self._sketch(_bytes_of(first)) if is_long else b""

    def _digest(self, data: bytes, seed: int = 0) -> bytes:
        mac = self._mac.copy()
        mac.update(xxh3_128_digest(data, seed))
        return mac.digest()

    def _number(self, data: bytes, size: int) -> int:
        return int.from_bytes(self._digest(data)[:size])

    def _system_lines(self, text: bytes, may_sketch: bool) -> SystemLines:
        if len(self._lines) > _REMEMBERED_LINES:
            self._lines = {}
        pairs, start = b"", 0
        while (end := text.find(b"\n", start + _PASSAGE_BYTES)) >= 0:
            pairs += self._passage(text[start:end])
            start = end + 1
        pairs += self._passage(text[start:])
        looks = pairs[1::2]
        return SystemLines(
            pairs[::2],
            _bit_set(looks, _LOOKS_LIKE_TIME),
            _bit_set(looks, _LOOKS_LIKE_ID),
            self._sketch(unlined_text(text, len(looks))) if may_sketch else b"",
        )

    def _passage(self, text: bytes) -> bytes:
        """A hash and a look for each line. Most passages, and most of their lines, are known."""
        known, whole = self._lines, xxh3_64_intdigest(text)
        if whole not in known:
            lines = text.split(b"\n")
            keys = list(map(xxh3_64_intdigest, lines))
            for key, line in zip(keys, lines, strict=True):
                if key not in known:
                    known[key] = bytes((self._digest(line)[0] if line.strip() else 0, _look(line)))
            known[whole] = b"".join(map(known.__getitem__, keys))
        return known[whole]


def _size(block: Block, data: bytes) -> float:
    tokens = len(data) / _CHARS_PER_TOKEN
    if block.kind is Kind.MEDIA:
        tokens = _MEDIA_TOKENS
    return min(tokens / _SIZE_UNIT, _LARGEST_HALF_FLOAT)


def _static_text(prompt: Prompt, static: list[bytes], tools: int) -> bytes:
    """Compact tool JSON and system text; with neither, the first message."""
    if tools:
        return b"[%b]%b" % (b",".join(static[:tools]), b"".join(static[tools:]))
    if static or not prompt.blocks:
        return b"".join(static)
    first = prompt.blocks[0].message
    return b"".join(_bytes_of(block.value) for block in prompt.blocks if block.message == first)


def _bytes_of(value: Any) -> bytes:
    return value.encode(errors="surrogatepass") if isinstance(value, str) else _encode(value)


def _look(line: bytes) -> int:
    if _TIME.search(line):
        return _LOOKS_LIKE_TIME
    return _LOOKS_LIKE_ID if _ID.search(line) else 0


def _bit_set(looks: bytes, look: int) -> bytes:
    bits = int(looks.translate(_AS_BITS[look])[::-1], 2)
    return bits.to_bytes((bits.bit_length() + 7) // 8, "little")
