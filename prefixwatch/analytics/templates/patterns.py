"""The stored patterns of detected templates, and the search for a prompt's own."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain

import msgspec
from sqlalchemy import Engine, select

from prefixwatch.analytics.templates.features import Features
from prefixwatch.store.tables.templates import template_patterns

FEWEST_SHARED = 3
_PROBES = 32
_SHORTLIST = 6


class Pattern(msgspec.Struct, frozen=True):
    """What a template's prompts have in common. It never changes; an edited prompt adds another."""

    id: str
    template: str
    features: Features
    is_loose: bool = False
    """Much of each prompt lay outside it, so it may turn out to be a preamble of several."""


class Patterns:
    def __init__(self, patterns: Iterable[Pattern] = ()) -> None:
        self._by_id: dict[str, Pattern] = {}
        self._holders: defaultdict[int, list[str]] = defaultdict(list)
        for pattern in patterns:
            self.add(pattern)

    def __len__(self) -> int:
        return len(self._by_id)

    def add(self, pattern: Pattern) -> bool:
        if pattern.id in self._by_id:
            return False
        self._by_id[pattern.id] = pattern
        for feature in pattern.features:
            self._holders[feature].append(pattern.id)
        return True

    def nearest(self, features: Sequence[int]) -> tuple[Pattern | None, int]:
        """The best of those that the features hold half of, and how many features it shares."""
        probes = chain(features[:FEWEST_SHARED], features[:: len(features) // _PROBES + 1])
        votes = Counter(chain.from_iterable(filter(None, map(self._holders.get, probes))))
        best, most, highest = None, 0, -1
        for name in sorted(sorted(votes), key=votes.__getitem__, reverse=True)[:_SHORTLIST]:
            pattern = self._by_id[name]
            shared, size = len(pattern.features.intersection(features)), len(pattern.features)
            if 2 * shared - size > highest and shared >= min(FEWEST_SHARED, size):
                best, most, highest = pattern, shared, 2 * shared - size
        return best, most


def read_patterns(state: Engine) -> list[Pattern]:
    with state.connect() as connection:
        texts = connection.scalars(select(template_patterns.c.pattern))
        return [msgspec.json.decode(text, type=Pattern) for text in texts]


def store_patterns(state: Engine, patterns: Iterable[Pattern]) -> None:
    rows = [
        {"id": each.id, "template": each.template, "pattern": msgspec.json.encode(each).decode()}
        for each in patterns
    ]
    with state.begin() as connection:
        connection.execute(template_patterns.insert(), rows)
