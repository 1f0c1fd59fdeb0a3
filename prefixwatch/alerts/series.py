"""Running sums over time, and the ladder of windows in which the rules read them.

Every window ends now, and each is about twice as long as the one before. A busy template has
enough calls in the first, and a quiet one further up.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from prefixwatch.core.clock import DAY, HOUR

MEMORY = 7 * DAY
"""How far back "usual" reaches."""

_HOURS_BACK = (1, 2, 4, 8, 16, 24, 48, 72)


class Ladder(NamedTuple):
    now: int
    beat: int

    @property
    def hour(self) -> int:
        return self.now - self.now % HOUR

    @property
    def day_ago(self) -> int:
        return self.hour - DAY

    @property
    def horizon(self) -> int:
        return self.hour - MEMORY

    def edges(self) -> Iterator[int]:
        """Where the windows start, shortest first. Long ones start on the hour, as rollups do."""
        span = self.beat
        while span < HOUR:
            yield self.now - span
            span *= 2
        hour = self.hour
        for hours in _HOURS_BACK:
            yield hour - hours * HOUR


class Series:
    """One subject's slots of time. No slot may straddle the start of a window."""

    def __init__(self, names: Sequence[str], slots: Sequence[Sequence[int]]) -> None:
        """Each slot is its first time, its last time, and then a sum for each name."""
        self.firsts, self.lasts, *columns = zip(*sorted(map(tuple, slots)), strict=True)
        self.totals = {
            name: list(accumulate(map(int, column), initial=0))
            for name, column in zip(names, columns, strict=True)
        }

    def seen_at(self, ladder: Ladder, until: int) -> "View":
        start = bisect_left(self.firsts, ladder.horizon)
        return View(self, ladder, start, bisect_left(self.firsts, until))


class View(NamedTuple):
    """The slots `[start, end)` of a series, which are those known at one moment."""

    series: Series
    ladder: Ladder
    start: int
    end: int

    @property
    def last_time(self) -> int:
        return self.series.lasts[self.end - 1] if self.end else 0

    def slot_at(self, time: int) -> int:
        return bisect_left(self.series.firsts, time, self.start, self.end)

    def sum(self, name: str, first: int, end: int | None = None) -> int:
        totals = self.series.totals[name]
        return totals[self.end if end is None else end] - totals[first]

    def windows(self, floor: int = 0) -> Iterator[int]:
        """The first slot of each window that has no call before `floor`, shortest first."""
        firsts, previous = self.series.firsts, self.end
        for edge in self.ladder.edges():
            if previous > self.start and firsts[previous - 1] >= edge:
                previous = bisect_left(firsts, edge, self.start, previous)
                if firsts[previous] < floor:
                    return
                yield previous

    def per_day(self, name: str) -> float:
        """The pace over the past day, or since the first call if that came later."""
        if self.start == self.end:
            return 0
        since = max(self.ladder.day_ago, self.series.firsts[self.start])
        span = max(self.ladder.now - since, HOUR // 60)
        return self.sum(name, self.slot_at(self.ladder.day_ago)) * DAY / span
