"""The thresholds and the routing that hold for each template."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from prefixwatch.core.clock import MINUTE, SECOND

RuleName = Literal[
    "hit_rate",
    "hit_rate_fall",
    "prefix_stability",
    "static_stability",
    "wasted_writes",
    "cost_per_success",
    "fix_success",
    "source_silent",
]
Share = Annotated[float, Field(ge=0, le=1)]
Amount = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Limits(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    hit_rate: Share = 0.80
    hit_rate_fall: Share = 0.10
    prefix_stability: Share = 0.95
    static_stability: Share = 0.95
    wasted_writes: Amount = 5
    """Dollars in a day."""
    wasted_share: Share = 0.25
    """Of the cost of input. Every conversation wastes its last write, so some waste is normal."""
    cost_per_success: Amount = 0.5
    """The rise, as a share of the usual cost."""
    source_silent: Annotated[int, Field(ge=5, le=60)] = 30
    """Minutes."""
    min_requests: Annotated[int, Field(ge=1)] = 20
    warning_dollars: Amount = 10
    critical_dollars: Amount = 100
    off: tuple[RuleName, ...] = ()
    channels: tuple[str, ...] | None = None


class Override(Limits):
    """One `[[alerts]]` table. With no template and no tags, it holds for everything."""

    template: str | None = None
    tags: dict[str, str] = {}


def matches(pattern: str | None, name: str) -> bool:
    return pattern is None or pattern == name or fnmatchcase(name, pattern)


@dataclass(frozen=True)
class Policy:
    overrides: Sequence[Override] = ()
    interval: float = 30
    """Seconds between evaluations."""
    _known: dict[tuple[int, ...], Limits] = field(default_factory=dict)

    @property
    def beat(self) -> int:
        """The unit of every wait, so that a shorter interval shortens them all."""
        return min(int(self.interval * SECOND), MINUTE // 2)

    @cached_property
    def general(self) -> Limits:
        return _merged(each for each in self.overrides if each.template is None and not each.tags)

    def limits(self, name: str, tagged: Sequence[Collection[str]]) -> Limits:
        """`tagged` gives, for each override, the templates that have its tags. Later ones win."""
        applying = tuple(
            n
            for n, override in enumerate(self.overrides)
            if matches(override.template, name) and (not override.tags or name in tagged[n])
        )
        if applying not in self._known:
            self._known[applying] = _merged(self.overrides[n] for n in applying)
        return self._known[applying]


def _merged(overrides: Iterable[Override]) -> Limits:
    values: dict[str, Any] = {}
    for override in overrides:
        values |= override.model_dump(exclude_unset=True, exclude={"template", "tags"})
    return Limits(**values)
