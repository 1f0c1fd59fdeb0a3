"""The rules. Each says whether its subject looks bad, and whether it looks well again."""

from collections.abc import Callable
from math import sqrt
from typing import NamedTuple, Protocol

from prefixwatch.alerts.evidence import SURE, Gauge, Ratio, Window
from prefixwatch.alerts.policy import Limits, RuleName
from prefixwatch.alerts.series import MEMORY, View
from prefixwatch.alerts.state import Breach, Sign, Standing
from prefixwatch.analytics.prices import PICODOLLARS
from prefixwatch.core.clock import DAY, HOUR, MINUTE

FRESH = 30 * MINUTE
"""Nothing trips without a call this recent, so old history pages nobody."""

BURSTY_PATIENCE = 3
"""Times `source_silent`: how long a source may be silent if its calls come in bursts."""

BUCKETS_FRESH = 3 * HOUR
_CLEARS_ABOVE = 0.05
_USUAL_NEEDS = 5
"""Times `min_requests`: the calls that it takes to know what is usual."""

HIT_RATE = Ratio(
    "judged_requests",
    "judged_read",
    "judged_input",
    "judged_read_squares",
    "judged_products",
    "judged_input_squares",
)
_COST_PER_SUCCESS = Ratio(
    "tasks", "spent", "successes", "spent_squares", "spent_on_successes", "successes", bad=1
)


class Look(NamedTuple):
    """All that the rules may know of a subject at one moment."""

    calls: View
    tasks: View | None
    limits: Limits
    standing: Standing
    is_polled: bool = False
    is_covered: bool = True
    """False if calls that left no record may have read what looks like a wasted write."""

    @property
    def now(self) -> int:
        return self.calls.ladder.now

    @property
    def is_fresh(self) -> bool:
        return self.now - self.calls.last_time <= (BUCKETS_FRESH if self.is_polled else FRESH)


class Recovery(NamedTuple):
    value: float
    since: int


class Rule(Protocol):
    def trips(self, look: Look) -> Sign | None: ...

    def recovers(self, look: Look, breach: Breach) -> Recovery | None: ...

    def latest(self, look: Look, breach: Breach) -> float | None:
        """The value now. The rule may note on the breach what it needs to judge a recovery."""


class RatioRule(NamedTuple):
    """Trips when a ratio is surely past a limit."""

    ratio: Ratio
    limit: Callable[[Look, Gauge], float | None]
    clears_at: Callable[[Sign], float]
    lucky_level: Callable[[Look, float], float | None] = lambda look, limit: None
    """A level that must be unable to give the breach by luck."""

    def trips(self, look: Look) -> Sign | None:
        gauge, floor = self._gauge(look), look.standing.floor
        if gauge is None or not look.is_fresh or (limit := self.limit(look, gauge)) is None:
            return None
        if (breach := gauge.breach(limit, floor, self.lucky_level(look, limit))) is None:
            return None
        onset, before = gauge.onset(breach, limit, floor)
        shown = onset if before is None or gauge.is_past(before, limit) else breach
        sign = Sign(shown.value, limit, gauge.view.series.firsts[onset.slot], before)
        if self.ratio is _COST_PER_SUCCESS:
            rise = sign.value - (before or limit)
            sign.dollars_per_day = rise * gauge.view.per_day("successes") / PICODOLLARS
        elif self.ratio is HIT_RATE:
            sign.dollars_per_day = _cost_of_misses(look.calls, sign, shown, onset)
        return sign

    def recovers(self, look: Look, breach: Breach) -> Recovery | None:
        if (gauge := self._gauge(look)) is None:
            return None
        sign = breach.sign
        level = sign.value if breach.level is None else breach.level
        window = gauge.recovery(sign.threshold, self.clears_at(sign), level, sign.since)
        return window and Recovery(window.value, gauge.view.series.firsts[window.slot])

    def latest(self, look: Look, breach: Breach) -> float | None:
        gauge = self._gauge(look)
        if gauge is None or (window := next(gauge.windows(), None)) is None:
            return None
        few = gauge.latest()
        if few and gauge.is_past(few.value, breach.sign.threshold):
            for wider in gauge.windows(breach.tripped):
                if gauge.is_past(wider.value, breach.sign.threshold):
                    breach.level = wider.value
        return window.value

    def _gauge(self, look: Look) -> Gauge | None:
        view = look.tasks if self.ratio is _COST_PER_SUCCESS else look.calls
        return Gauge(view, self.ratio, look.limits.min_requests) if view else None


def may_be_low(look: Look) -> bool:
    """Whether a template that has had no alert is under its threshold on too few calls to tell."""
    if look.standing.is_known or not look.is_fresh:
        return False
    week = Gauge(look.calls, HIT_RATE, 1).measure(look.calls.start)
    return week is not None and week.value < look.limits.hit_rate


def _usual(gauge: Gauge) -> float | None:
    """The ratio over the past week, without the latest calls."""
    latest = next(gauge.windows(), None)
    return gauge.before(latest.slot, _USUAL_NEEDS * gauge.enough) if latest else None


def _fall_limit(look: Look, gauge: Gauge) -> float | None:
    """Under the threshold, a fall counts only from a level that has had its own alert."""
    limits, low = look.limits, look.standing.breaches.get("hit_rate")
    if "hit_rate" in look.standing.suspected:
        return None
    usual = _usual(gauge)
    if low and usual is not None:
        usual = None if low.level is None else min(usual, low.level)
    return None if usual is None else usual - limits.hit_rate_fall


def _low_level(look: Look, limit: float) -> float | None:
    """Calls that often miss do so in runs, as in a lull, which look like a steady fall."""
    return limit + look.limits.hit_rate_fall if "hit_rate" in look.standing.breaches else None


def _cost_limit(look: Look, gauge: Gauge) -> float | None:
    usual = _usual(gauge)
    return usual * (1 + look.limits.cost_per_success) if usual else None


def _half_way_back(sign: Sign) -> float:
    return (sign.threshold + (sign.threshold if sign.before is None else sign.before)) / 2


def _above_threshold(sign: Sign) -> float:
    return round(min(sign.threshold + _CLEARS_ABOVE, (1 + sign.threshold) / 2), 9)


def _stability(name: str) -> RatioRule:
    ratio = Ratio("compared", name, "compared", name, name, "compared")
    limit = "prefix_stability" if name == "prefix_stable" else "static_stability"
    return RatioRule(ratio, lambda look, _: getattr(look.limits, limit), _above_threshold)


def _cost_of_misses(calls: View, sign: Sign, now: Window, onset: Window) -> float | None:
    """Dollars a day above what the same calls cost before, or would cost at the threshold."""
    plain, requests = calls.sum("plain_cost", now.slot), calls.sum("requests", now.slot)
    if not plain:
        return None
    plain_before = calls.sum("plain_cost", calls.start, onset.slot)
    if plain_before and sign.before is not None and sign.before >= sign.threshold:
        share_before = calls.sum("input_cost", calls.start, onset.slot) / plain_before
        extra = calls.sum("input_cost", now.slot) - plain * share_before
    else:
        extra = (sign.threshold - sign.value) * calls.sum("input_discount", now.slot)
    return max(extra, 0) / requests * calls.per_day("requests") / PICODOLLARS


class WastedWrites:
    """Trips when the past day's unread writes cost enough, in dollars and as a share of input."""

    def trips(self, look: Look) -> Sign | None:
        calls, limits = look.calls, look.limits
        first = calls.slot_at(max(calls.ladder.day_ago, look.standing.floor))
        dollars, share = _waste(calls, first)
        if (
            dollars < limits.wasted_writes
            or share < limits.wasted_share
            or calls.sum("requests", first) < limits.min_requests
            or not (look.is_fresh and look.is_covered)
        ):
            return None
        # Mended waste stays in the day's sum. The last hour says little, as writes are pending.
        lately = max(first, calls.slot_at(calls.ladder.hour - 2 * HOUR))
        if _waste(calls, lately)[1] < limits.wasted_share / 2:
            return None
        since, pace = calls.series.firsts[first], calls.per_day("wasted_write_cost") / PICODOLLARS
        return Sign(dollars, limits.wasted_writes, since, dollars_per_day=pace)

    def recovers(self, look: Look, breach: Breach) -> Recovery | None:
        calls, limits = look.calls, look.limits
        first = calls.slot_at(calls.ladder.day_ago)
        if calls.sum("requests", first) < limits.min_requests:
            return None
        dollars, share = _waste(calls, first)
        # Three days, so that a quiet weekend is no recovery.
        lately = _waste(calls, calls.slot_at(calls.ladder.hour - 3 * DAY))[0]
        if share < limits.wasted_share * 0.8 or lately < limits.wasted_writes:
            return Recovery(dollars, look.standing.floor)
        return None

    def latest(self, look: Look, breach: Breach) -> float | None:
        return _waste(look.calls, look.calls.slot_at(look.calls.ladder.day_ago))[0]


def _waste(calls: View, first: int) -> tuple[float, float]:
    wasted, paid = max(calls.sum("wasted_write_cost", first), 0), calls.sum("input_cost", first)
    return wasted / PICODOLLARS, wasted / paid if paid else 0


class FixSuccess:
    """Trips when tasks with fixes surely succeed less often than the held-out ones, over a week."""

    def trips(self, look: Look) -> Sign | None:
        if look.tasks and look.is_fresh and (trial := _trial(look)) and trial.shortfall >= SURE:
            return Sign(trial.treated, trial.held, look.tasks.series.firsts[look.tasks.start])
        return None

    def recovers(self, look: Look, breach: Breach) -> Recovery | None:
        trial = _trial(look)
        if trial and trial.shortfall >= 1:
            return None
        return Recovery(trial.treated if trial else breach.sign.threshold, 0)

    def latest(self, look: Look, breach: Breach) -> float | None:
        return trial.treated if (trial := _trial(look)) else None


class _Trial(NamedTuple):
    held: float
    treated: float
    shortfall: float
    """In standard errors."""


def _trial(look: Look) -> _Trial | None:
    if (tasks := look.tasks) is None:
        return None
    held, treated = (tasks.sum(f"{arm}_tasks", tasks.start) for arm in ("held", "treated"))
    if min(held, treated) < look.limits.min_requests:
        return None
    won = [tasks.sum(f"{arm}_successes", tasks.start) for arm in ("held", "treated")]
    overall, rates = sum(won) / (held + treated), (won[0] / held, won[1] / treated)
    error = sqrt(overall * (1 - overall) * (1 / held + 1 / treated))
    return _Trial(*rates, (rates[0] - rates[1]) / error if error else 0)


class SourceSilent:
    """Trips when a source stops at a time when it is known to be busy. The value is minutes."""

    def trips(self, look: Look) -> Sign | None:
        calls, minutes = look.calls, look.limits.source_silent
        last = calls.last_time
        if look.now - last <= minutes * MINUTE:
            look.standing.is_known = True
            return None
        if (
            not look.standing.is_known
            or look.now - last > BURSTY_PATIENCE * minutes * MINUTE + HOUR
        ):
            return None
        stopped = last - last % HOUR
        gap = range(stopped, calls.ladder.hour + 2 * HOUR, HOUR)

        def was_busy(hour: int) -> bool:
            requests = calls.sum("requests", calls.slot_at(hour), calls.slot_at(hour + HOUR))
            return requests >= look.limits.min_requests

        round_the_clock = all(map(was_busy, range(stopped - DAY, stopped, HOUR)))
        a_week_ago = [hour - MEMORY for hour in gap if hour - MEMORY >= calls.ladder.horizon]
        at_this_hour = all(was_busy(hour - DAY) for hour in gap) and all(map(was_busy, a_week_ago))
        if not (round_the_clock or at_this_hour):
            return None
        wait = minutes * MINUTE
        wait *= BURSTY_PATIENCE if _is_bursty(calls, was_busy, wait) else 1
        if wait < look.now - last <= wait + HOUR:
            return Sign((look.now - last) / MINUTE, wait / MINUTE, last)
        return None

    def recovers(self, look: Look, breach: Breach) -> Recovery | None:
        last = look.calls.last_time
        return Recovery((look.now - last) / MINUTE, 0) if last > breach.tripped - MINUTE else None

    def latest(self, look: Look, breach: Breach) -> float | None:
        return None


def _is_bursty(calls: View, was_busy: Callable[[int], bool], limit: int) -> bool:
    """Whether its busy hours often end in a long pause, which is all that rollups can show."""
    lasts = {last - last % HOUR: last for last in calls.series.lasts[calls.start : calls.end]}
    pauses = [hour + HOUR - last for hour, last in lasts.items() if was_busy(hour)][:-1]
    return sum(pause > limit / 6 for pause in pauses) > len(pauses) / 20 + 1


TEMPLATE_RULES: dict[RuleName, Rule] = {
    "hit_rate": RatioRule(HIT_RATE, lambda look, _: look.limits.hit_rate, _above_threshold),
    "hit_rate_fall": RatioRule(HIT_RATE, _fall_limit, _half_way_back, _low_level),
    "prefix_stability": _stability("prefix_stable"),
    "static_stability": _stability("static_stable"),
    "wasted_writes": WastedWrites(),
    "cost_per_success": RatioRule(_COST_PER_SUCCESS, _cost_limit, _half_way_back),
    "fix_success": FixSuccess(),
}
"""Where several trip together, the first one leads the alert."""

SOURCE_RULES: dict[RuleName, Rule] = {"source_silent": SourceSilent()}
