"""The totals that a provider reports for a period, from its usage API or its exports."""

from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal
from typing import Annotated, Any, Literal

import msgspec

from prefixwatch.core.record import Name

Total = Annotated[int, msgspec.Meta(ge=0, le=10**14)]
Provider = Literal["anthropic", "openai"]
Report = Literal["usage", "cost"]

TRUSTED_COVERAGE = 0.95
"""Below this, calls that left no record may have read what looks like a wasted write."""

_LABELS = ("model", "api_key", "workspace", "tier", "geo", "longer_than", "for_tokens")


class Line(msgspec.Struct, kw_only=True, omit_defaults=True, gc=False):
    """One group's part of a bucket. The counts mean what they do in a record."""

    model: Name | None = None
    api_key: Name | None = None
    """Its id or its name, never the secret."""
    workspace: Name | None = None
    """At OpenAI, the project."""
    tier: Name | None = None
    geo: Name | None = None
    longer_than: Total = 0
    """Each of the prompts had more tokens than this."""
    for_tokens: bool = True
    """False for a charge that the usage report has no tokens for, such as web search."""

    requests: Total | None = None
    uncached: Total = 0
    cache_read: Total | None = None
    cache_write: Total = 0
    cache_write_long: Total = 0
    output: Total = 0
    billed: Decimal = Decimal(0)
    """Dollars, in a cost report."""

    @property
    def labels(self) -> tuple[Any, ...]:
        return tuple(getattr(self, name) for name in _LABELS)

    @property
    def input(self) -> int:
        return self.uncached + (self.cache_read or 0) + self.cache_write


class Bucket(msgspec.Struct, kw_only=True, omit_defaults=True):
    provider: Provider
    report: Report
    start: datetime
    end: datetime
    lines: list[Line]
    reader: Name = ""
    """Stands for the admin key that polled it, and is empty for a file."""


_FIGURES = [name for name in Line.__struct_fields__ if name not in _LABELS]


def summed(lines: Iterable[Line]) -> list[Line]:
    """Add up the lines that have the same labels, and put them in a fixed order."""
    by_labels: dict[tuple[Any, ...], Line] = {}
    for line in lines:
        if (known := by_labels.get(labels := line.labels)) is not None:
            pairs = {name: (getattr(known, name), getattr(line, name)) for name in _FIGURES}
            sums = {name: b if a is None else a + (b or 0) for name, (a, b) in pairs.items()}
            line = msgspec.structs.replace(line, **sums)
        by_labels[labels] = line
    return [by_labels[labels] for labels in sorted(by_labels, key=repr)]


def is_poorly_covered(coverage: float | None) -> bool:
    """`None` is the coverage where no totals were polled, which casts no doubt."""
    return coverage is not None and coverage < TRUSTED_COVERAGE
