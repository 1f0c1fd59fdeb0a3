"""A small keyed sample of a text's phrases, by which it is still known after a small change.

Line hashes say nothing of a prompt that is one long line with a clock in it. A sketch does.
"""

from collections.abc import Callable
from functools import lru_cache
from itertools import repeat

from xxhash import xxh3_64_intdigest

_PHRASES = 24
_EDGE = 1500
"""Bytes read at each end of a text, which bounds the work."""

_LONG_LINE = 300
_FEW_LINES = 6
_FEW_LONG_LINES = 16
_SHORT_AVERAGE = 100
_MANY_LINES = 64

# Chinese and Japanese have no spaces. These bytes begin their punctuation and kana.
_WORD_ENDS = bytes.maketrans(b"\xe3\xef", b"  ")


class Sketcher:
    def __init__(self, digest: Callable[[bytes], bytes]) -> None:
        self._digest = digest
        self._seed = int.from_bytes(digest(b"sketch"))
        self._sample = lru_cache(maxsize=256)(self._sample_phrases)

    def __call__(self, text: bytes) -> bytes:
        """Two bytes for each of the runs of three words that hash lowest."""
        if len(text) > 2 * _EDGE:
            text = b"%b %b" % (text[:_EDGE], text[-_EDGE:])
        return self._sample(text) if text else b""

    def _sample_phrases(self, text: bytes) -> bytes:
        words = text.translate(_WORD_ENDS).split()
        phrases = map(b" ".join, zip(words, words[1:], words[2:], strict=False))
        hashes = set(map(xxh3_64_intdigest, phrases if words[5:] else words, repeat(self._seed)))
        return b"".join(self._digest(n.to_bytes(8))[:2] for n in sorted(hashes)[:_PHRASES])


def unlined_text(text: bytes, count: int) -> bytes:
    """The part of a text of `count` lines that its line hashes describe badly, if there is one."""
    if count > _MANY_LINES and len(text) < _SHORT_AVERAGE * count:
        return b""
    lines = text.split(b"\n")
    long = [line for line in lines if len(line) >= _LONG_LINE]
    if 0 < len(long) < _FEW_LONG_LINES:
        return b" ".join(long)
    return b" ".join(lines) if len(lines) < _FEW_LINES else b""


def phrases_of(sketch: bytes) -> set[int]:
    return {int.from_bytes(sketch[start : start + 2]) for start in range(0, len(sketch), 2)}
