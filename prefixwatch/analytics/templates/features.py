"""What a template is known by: runs of three system lines, or else phrases or tool names."""

import struct
from functools import lru_cache
from typing import NamedTuple

from xxhash import xxh32_intdigest

from prefixwatch.core.fingerprint import Fingerprint, SystemLines

Features = frozenset[int]

_FEWEST_LINES = 4
_FULL_SKETCH = 48
_PHRASE, _TOOL = 1 << 24, 1 << 25


class Outline(NamedTuple):
    """A prompt's start, less what plainly varies. Most calls of a template have the same one."""

    lines: bytes
    sketch: bytes = b""
    tools: tuple[str, ...] = ()

    def in_order(self) -> list[int]:
        found = [_TOOL | xxh32_intdigest(name.encode()) >> 8 for name in self.tools]
        if len(self.lines) >= _FEWEST_LINES or (self.lines and not self.sketch):
            padded, count = b"\0%b\0" % self.lines, len(self.lines)
            runs = bytearray(4 * count)
            for offset in range(3):
                runs[offset::4] = padded[offset : offset + count]
            found += struct.unpack(f"<{count}I", runs)
        phrases = struct.unpack_from(f"<{len(self.sketch) // 2}H", self.sketch)
        return found + [_PHRASE | phrase for phrase in phrases]


def outline_of(fingerprint: Fingerprint) -> Outline:
    if fingerprint.system:
        lines = b"".join(map(_steady_lines, fingerprint.system))
        sketch = b"".join([block.sketch for block in fingerprint.system])
        # A line or two of system text may be the same in apps that have nothing else in common.
        is_generic = len(lines) < _FEWEST_LINES and len(sketch) < _FULL_SKETCH
        tools = tuple(sorted(fingerprint.tools)) if is_generic else ()
        return Outline(lines, sketch + fingerprint.opening, tools)
    if fingerprint.tools:
        return Outline(b"", tools=tuple(sorted(fingerprint.tools)))
    return Outline(b"", b"" if fingerprint.continued else fingerprint.opening)


def _steady_lines(block: SystemLines) -> bytes:
    hashes = block.hashes
    if block.times or block.ids:
        kept = int.from_bytes(hashes, "little") & _mask(block.times, block.ids, len(hashes))
        hashes = kept.to_bytes(len(hashes), "little")
    return hashes.replace(b"\0", b"")


@lru_cache(maxsize=1024)
def _mask(times: bytes, ids: bytes, lines: int) -> int:
    """Clears the lines that hold a time or an id, unless that is most of them."""
    flagged = int.from_bytes(times, "little") | int.from_bytes(ids, "little")
    if 2 * flagged.bit_count() > lines:
        return -1
    bits = f"{flagged:b}".encode().translate(bytes.maketrans(b"01", b"\0\xff"))
    return ~int.from_bytes(bits)
