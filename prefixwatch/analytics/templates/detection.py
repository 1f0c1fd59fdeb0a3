"""Gives unlabelled calls their templates, and founds a template once a prompt has recurred.

A call's template depends on the stored patterns alone. Calls that no pattern fits closely are
sampled, and the samples are where new patterns come from.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from xxhash import xxh3_64_hexdigest

from prefixwatch.analytics.diagnosis.matching import has_answer
from prefixwatch.analytics.templates.clusters import (
    DISTINCT,
    ENOUGH_CALLS,
    ENOUGH_CONVERSATIONS,
    Cluster,
    Sample,
    clusters_of,
    is_steady,
    is_substantial,
)
from prefixwatch.analytics.templates.features import Features, Outline, outline_of
from prefixwatch.analytics.templates.patterns import Pattern, Patterns
from prefixwatch.core.fingerprint import HASH_BYTES, Fingerprint
from prefixwatch.core.record import UNLABELLED
from prefixwatch.store.facts import Fact

MOST_PATTERNS = 2000
_FEW_PATTERNS = 64
"""Past this many, a prompt that was seen in only one or two conversations founds nothing."""
_CLOSE = 0.95
_POOL = 512
_TO_BREAK_AWAY = 16
"""The conversations that it takes to part from a known template."""
_ALWAYS_SAMPLED = 256
_THEN_ONE_IN = 32


class Founded(NamedTuple):
    patterns: list[Pattern]
    displaced: dict[str | None, int]
    """The templates that may hold calls of the new patterns, each with the time from which.

    None stands for the unlabelled calls.
    """


class _Fit(NamedTuple):
    template: str | None
    is_close: bool


class Detector:
    def __init__(self) -> None:
        self._pool: list[Sample] = []
        self._by_opening: dict[object, Sample] = {}
        self._counts: Counter[int] = Counter()
        self._is_stirred = False
        self._fit = lru_cache(maxsize=8192)(self._find_fit)
        self.know(())

    def know(self, patterns: Iterable[Pattern]) -> None:
        self._patterns = Patterns(patterns)
        self._fit.cache_clear()

    def template_of(self, call: Fact, fingerprint: Fingerprint | None) -> str:
        found = fingerprint and self._fit(outline_of(fingerprint)).template
        return found or f"{UNLABELLED}/{call.model}"

    def learn(self, calls: Iterable[tuple[Fact, Fingerprint]]) -> Founded:
        founded, sampled = Founded([], {}), Counter[str | None]()
        for call, fingerprint in calls:
            outline = outline_of(fingerprint)
            template, is_close = self._fit(outline)
            if is_close or not any(outline):
                continue
            sampled[template] += 1
            count = sampled[template]
            if template is None or count <= _ALWAYS_SAMPLED or not count % _THEN_ONE_IN:
                self._sample(call, fingerprint, outline, template)
            if len(self._pool) >= _POOL:
                self._found(founded)
                self._drop(self._pool[: -_POOL // 2])
        self._found(founded)
        return founded

    def _find_fit(self, outline: Outline) -> _Fit:
        features = outline.in_order()
        pattern, shared = self._patterns.nearest(features)
        if pattern is None:
            return _Fit(None, False)
        size = max(len(set(features)), len(pattern.features))
        return _Fit(pattern.template, shared >= _CLOSE * size)

    def _sample(
        self, call: Fact, fingerprint: Fingerprint, outline: Outline, name: str | None
    ) -> None:
        start = fingerprint.static_blocks() * HASH_BYTES
        opening = call.conversation or fingerprint.hashes[start : start + HASH_BYTES]
        if call.digest in self._by_opening:
            return  # A late record has calls judged again.
        features, sample = frozenset(outline.in_order()), self._by_opening.get(opening)
        goes_on = call.conversation or has_answer(fingerprint)
        if sample and goes_on and 2 * len(sample.features & features) >= len(sample.features):
            if len(sample.calls) < ENOUGH_CALLS:
                sample.calls.add(call.digest)
                self._is_stirred = True
            return
        sample = Sample(features, call.time, name, {call.digest})
        self._by_opening[opening] = self._by_opening[call.digest] = sample
        self._pool.append(sample)
        self._is_stirred |= is_substantial(frozenset(self._counts.keys() & features), features)
        self._counts.update(features)

    def _drop(self, samples: list[Sample]) -> None:
        if gone := set(samples):
            self._pool = [sample for sample in self._pool if sample not in gone]
            self._by_opening = {k: s for k, s in self._by_opening.items() if s not in gone}
            self._counts = Counter()
            for sample in self._pool:
                self._counts.update(sample.features)

    def _found(self, founded: Founded) -> None:
        if not self._is_stirred:
            return
        self._is_stirred, used = False, []
        # All are weighed against the patterns as they stood, so siblings can be founded together.
        for cluster, pattern in list(self._proposals()):
            if pattern and len(self._patterns) < MOST_PATTERNS and self._patterns.add(pattern):
                founded.patterns.append(pattern)
                self._fit.cache_clear()
                for sample in cluster.samples:
                    if sample.shown_as != pattern.template:
                        time = founded.displaced.get(sample.shown_as, sample.time)
                        founded.displaced[sample.shown_as] = min(time, sample.time)
            used += cluster.samples
        self._drop(used)

    def _proposals(self) -> Iterator[tuple[Cluster, Pattern | None]]:
        """The clusters that there is enough of, each with its pattern if it needs a new one."""
        recurs = frozenset([feature for feature, count in self._counts.items() if count > 1])
        known = len(self._patterns)
        for cluster in clusters_of(self._pool, recurs):
            core, conversations = cluster.core(), len(cluster.samples)
            if not core:
                continue
            is_loose = cluster.is_loose(core)
            own = _pattern(core, is_loose)
            nearest, shared = self._patterns.nearest(sorted(core))
            if nearest is None:
                is_common = conversations >= ENOUGH_CONVERSATIONS
                if (is_common and not is_loose) or (
                    cluster.has_many_calls() and (is_common or known < _FEW_PATTERNS)
                ):
                    known += 1
                    yield cluster, own
            elif conversations >= _TO_BREAK_AWAY:
                yield cluster, _beside(nearest, shared, own, cluster)


def _beside(known: Pattern, shared: int, own: Pattern, cluster: Cluster) -> Pattern | None:
    """A cluster that resembles a known pattern is that template, an edit of it, or a sibling."""
    added, removed = 1 - shared / len(own.features), 1 - shared / len(known.features)
    if max(added, removed) <= 1 - _CLOSE:
        return None
    common = own.features & known.features
    if not is_steady(cluster, common):
        # Its own text drifts, so only what it shares with the known one is worth keeping.
        return _pattern(common, True, known.template) if removed > DISTINCT else None
    if added >= DISTINCT and (removed >= DISTINCT or known.is_loose):
        return own
    return _pattern(own.features, own.is_loose, known.template)


def _pattern(features: Features, is_loose: bool, template: str | None = None) -> Pattern:
    digest = xxh3_64_hexdigest(repr(sorted(features)).encode())
    return Pattern(digest, template or f"prompt-{digest[:6]}", features, is_loose)
