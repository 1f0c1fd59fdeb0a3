"""Groups sampled conversations by the text that recurs between them.

Text that one conversation has to itself, such as its memory, plays no part. Prompts with a large
part in common are a family. A few steady variants of a family are templates of their own; many, or
drifting ones, are one template with a section that varies.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

from prefixwatch.analytics.templates.features import Features
from prefixwatch.analytics.templates.patterns import FEWEST_SHARED

DISTINCT = 0.15
"""The share of its text that a prompt must have to itself, to be another template."""

ENOUGH_CONVERSATIONS = 3
ENOUGH_CALLS = 8
_FAMILY = 0.4
_MOST_VARIANTS = 16
_STEADY = 0.8
_SMALLEST_CORE = 0.04


@dataclass(eq=False, slots=True)
class Sample:
    """One conversation, as it was first seen."""

    features: Features
    time: int
    shown_as: str | None
    """The template that its calls were given meanwhile."""
    calls: set[int] = field(default_factory=set)


@dataclass
class Cluster:
    samples: list[Sample]
    recurring: list[Features]
    """Of each sample."""

    def core(self) -> Features:
        """What most of them have."""
        counts = Counter(chain.from_iterable(self.recurring))
        least = _STEADY * len(self.samples)
        return frozenset(feature for feature, count in counts.items() if count >= least)

    def is_loose(self, core: Features) -> bool:
        sizes = sum(len(sample.features) for sample in self.samples)
        return len(core) * len(self.samples) < (1 - DISTINCT) * sizes

    def has_many_calls(self) -> bool:
        return sum(len(sample.calls) for sample in self.samples) >= ENOUGH_CALLS


def is_substantial(core: Features, features: Features) -> bool:
    return len(core) >= max(min(FEWEST_SHARED, len(features)), _SMALLEST_CORE * len(features))


def is_steady(cluster: Cluster, common: Features) -> bool:
    """Whether what sets it apart from the common text is much the same in every sample."""
    own = frozenset.intersection(*cluster.recurring)
    apart = sum(len(features - common) for features in cluster.recurring)
    return len(own - common) * len(cluster.samples) >= _STEADY * apart


def clusters_of(samples: Sequence[Sample], recurs: Features) -> Iterator[Cluster]:
    variants: list[Cluster] = []
    for sample in samples:
        recurring = sample.features & recurs
        if not is_substantial(recurring, sample.features):
            if len(sample.calls) >= ENOUGH_CALLS:
                yield Cluster([sample], [sample.features])
            continue
        for variant in variants:
            leader = variant.recurring[0]
            if len(leader & recurring) > (1 - DISTINCT) * max(len(leader), len(recurring)):
                variant.samples.append(sample)
                variant.recurring.append(recurring)
                break
        else:
            variants.append(Cluster([sample], [recurring]))
    for family in _families(variants):
        yield from _templates_in(family)


def _families(variants: list[Cluster]) -> list[list[Cluster]]:
    families: list[list[Cluster]] = []
    for variant in variants:
        own, joined = variant.recurring[0], []
        for family in list(families):
            others = (other.recurring[0] for other in family)
            if any(len(own & other) >= _FAMILY * min(len(own), len(other)) for other in others):
                families = [each for each in families if each is not family]
                joined += family
        families.append([*joined, variant])
    return families


def _templates_in(family: list[Cluster]) -> list[Cluster]:
    if len(family) == 1:
        return family
    whole = Cluster(
        [sample for variant in family for sample in variant.samples],
        [features for variant in family for features in variant.recurring],
    )
    if len(family) > _MOST_VARIANTS:
        return [whole]
    common = frozenset.intersection(*(variant.recurring[0] for variant in family))
    settled = [
        variant
        for variant in family
        if (len(variant.samples) >= ENOUGH_CONVERSATIONS or variant.has_many_calls())
        and is_steady(variant, common)
    ]
    covered = sum(len(variant.samples) for variant in settled)
    return settled if 2 * covered > len(whole.samples) else [whole]
