"""Tells a real change in a ratio from the luck of a few calls."""

from collections.abc import Iterator
from math import sqrt
from typing import NamedTuple

from prefixwatch.alerts.series import View

SURE = 3
"""Standard errors between a ratio and a limit, for the ratio to count as past it."""

_BEYOND_LUCK = 4
_LATEST_FEW = 5
_PLENTY = 1000


class Ratio(NamedTuple):
    """The names of the sums that make a ratio, and of those that give its spread."""

    calls: str
    part: str
    whole: str
    part_squares: str
    products: str
    whole_squares: str
    bad: int = -1
    """-1 where lower is worse, and 1 where higher is."""


class Window(NamedTuple):
    slot: int
    calls: int
    value: float


class Gauge(NamedTuple):
    view: View
    ratio: Ratio
    enough: int
    """The fewest calls that a window is judged on."""

    def measure(self, first: int, end: int | None = None) -> Window | None:
        total, ratio = self.view.sum, self.ratio
        whole = total(ratio.whole, first, end)
        if not whole:
            return None
        return Window(first, total(ratio.calls, first, end), total(ratio.part, first, end) / whole)

    def windows(self, floor: int = 0, at_least: int = 0) -> Iterator[Window]:
        for slot in self.view.windows(floor):
            window = self.measure(slot)
            if window and window.calls >= (at_least or self.enough):
                yield window

    def is_past(self, value: float, limit: float) -> bool:
        return (value - limit) * self.ratio.bad > 0

    def latest(self, floor: int = 0) -> Window | None:
        """The last few calls. They say whether something is still going on."""
        return next(self.windows(floor, min(_LATEST_FEW, self.enough)), None)

    def before(self, slot: int, at_least: int) -> float | None:
        window = self.measure(self.view.start, slot)
        return window.value if window and window.calls >= at_least else None

    def is_surely_past(self, window: Window, limit: float) -> bool:
        """Each call's distance from the limit is weighed, so one huge call proves nothing."""
        if not self.is_past(window.value, limit):
            return False
        part, whole, part_squares, products, whole_squares = (
            self.view.sum(name, window.slot) for name in self.ratio[1:6] if isinstance(name, str)
        )
        squares = part_squares - 2 * limit * products + limit * limit * whole_squares
        # Steady calls reach the root of their number, so a low `enough` lowers the bar with it.
        bar = min(SURE, 0.7 * sqrt(self.enough))
        return abs(part - limit * whole) >= bar * sqrt(max(squares, 0))

    def breach(self, limit: float, floor: int, level: float | None) -> Window | None:
        """The shortest window that is surely past a limit, if the latest calls are too."""
        latest = self.latest(floor)
        if latest is None or not self.is_past(latest.value, limit):
            return None
        past = (w for w in self.windows(floor) if self.is_surely_past(w, limit))
        return next((w for w in past if level is None or self._is_beyond_luck(w, level)), None)

    def onset(self, breach: Window, limit: float, floor: int) -> tuple[Window, float | None]:
        """The window that fits the change best, and the ratio before it."""
        usual = self.before(breach.slot, 1)
        is_change = usual is not None and not self.is_past(usual, limit)
        level = (breach.value + usual) / 2 if usual is not None and is_change else limit
        windows = list(self.windows(floor, 1))
        best = max(
            windows,
            key=lambda w: (
                (w.value - level) * self.ratio.bad * self.view.sum(self.ratio.whole, w.slot)
            ),
        )
        # The next window up can hold the first bad calls, which would blur the ratio before.
        wider = next((w for w in windows if w.slot < best.slot), best)
        before = self.before(wider.slot, self.enough)
        return best, self.before(best.slot, self.enough) if before is None else before

    def recovery(self, limit: float, clears_at: float, level: float, floor: int) -> Window | None:
        """A window that is back at `clears_at`, and that the bad `level` could not give by luck."""
        latest = self.latest(floor)
        if latest is None or self.is_past(latest.value, limit):
            return None
        for window in self.windows(floor):
            if self.is_past(window.value, limit):
                break
            if not self.is_past(window.value, clears_at) and self._is_beyond_luck(window, level):
                return window
        return None

    def _is_beyond_luck(self, window: Window, level: float) -> bool:
        noise = sqrt(level * (1 - level)) if self.ratio.bad < 0 else level / 2
        distance = abs(window.value - level) * sqrt(window.calls)
        return window.calls >= _PLENTY or distance >= _BEYOND_LUCK * noise
