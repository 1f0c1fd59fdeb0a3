"""Finds a stored answer to the same question in other words."""

import math
import random
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from prefixwatch.client.responses.leeway import leeway
from prefixwatch.client.responses.near_miss import difference
from prefixwatch.client.responses.question import is_english, read_question
from prefixwatch.client.responses.signatures import SIDE_BYTES, Crowd, signature_of
from prefixwatch.client.responses.store import Entry, Meaning, Store

MAX_QUESTION_LENGTH = 2000
_BITS = SIDE_BYTES * 8

Embedder = Callable[[str], Sequence[float] | NDArray[np.float32] | None]
Verifier = Callable[[str, str], bool]


class Match(NamedTuple):
    entry: Entry
    question: str
    similarity: float


class Matcher:
    def __init__(self, embedder: Embedder | None, verify: Verifier | None, least: float) -> None:
        self._is_default = embedder is None
        if embedder is None:
            from prefixwatch.client.responses.embedding import OnnxEmbedder

            embedder = OnnxEmbedder()
        self._embed, self._verify, self._least = embedder, verify, least
        self.name = str(
            getattr(embedder, "name", getattr(embedder, "__qualname__", type(embedder)))
        )
        # Each bit differs with a chance of angle / pi. The margin leaves out next to nothing.
        expected = _BITS * math.acos(least) / math.pi
        self._bits = math.ceil(expected + 3.4 * math.sqrt(expected))

    def meaning_of(self, question: str, group: str) -> Meaning | None:
        """`None` for text beyond the embedder's window or languages."""
        if len(question) > MAX_QUESTION_LENGTH or (self._is_default and not is_english(question)):
            return None
        embedded = self._embed(question)
        if embedded is None:
            return None
        vector = np.asarray(embedded, np.float32)
        vector = vector / np.linalg.norm(vector)
        sides = np.packbits(np.einsum("ij,j->i", _planes(len(vector)), vector) > 0).tobytes()
        signature = signature_of(sides, read_question(question).content)
        return Meaning(
            f"{group}.{len(vector)}", question, vector.astype("<f2").tobytes(), signature
        )

    def best_match(self, store: Store, asked: Meaning) -> Match | None:
        entries, crowd = store.nearest(asked.group, asked.signature, self._bits)
        matches = [
            Match(entry, stored.question, float(_vector(stored) @ _vector(asked)))
            for entry in entries
            if (stored := entry.meaning)
        ]
        for match in sorted(matches, key=lambda match: -match.similarity):
            if match.similarity >= self._least and self._passes(asked.question, match, crowd):
                return match
        return None

    def _passes(self, asked: str, match: Match, crowd: Crowd) -> bool:
        if self._verify:
            return self._verify(asked, match.question)
        room = leeway(asked, match.question, crowd) * (1 - self._least)
        return 1 - match.similarity <= room and not difference(asked, match.question)


def _vector(meaning: Meaning) -> NDArray[np.float32]:
    return np.frombuffer(meaning.vector, "<f2").astype(np.float32)


@cache
def _planes(dimensions: int) -> NDArray[np.float32]:
    """The same in every process: Python keeps this generator's bytes stable, and NumPy does not."""
    noise = np.frombuffer(random.Random(0).randbytes(_BITS * dimensions), np.int8)
    return (noise.astype(np.float32) + np.float32(0.5)).reshape(_BITS, dimensions)
