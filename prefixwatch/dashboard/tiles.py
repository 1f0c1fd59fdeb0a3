"""The headline figures, each against the period before."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from prefixwatch.core.bucket import is_poorly_covered
from prefixwatch.core.clock import parse_time
from prefixwatch.core.display import money, percent
from prefixwatch.core.usage import Json
from prefixwatch.dashboard.markup import draw
from prefixwatch.dashboard.view import View
from prefixwatch.dashboard.wording import ABOUT, AT_MOST, cents

_UP, _DOWN = "\N{BLACK UP-POINTING TRIANGLE}", "\N{BLACK DOWN-POINTING TRIANGLE}"


class Tile(NamedTuple):
    label: str
    value: str
    remark: str = ""
    meaning: str = ""
    change: str = ""
    mood: str = ""


@dataclass(frozen=True)
class Metric:
    label: str
    field: str
    show: Callable[[float | None], str]
    better: int
    """1 if more is better, -1 if less is, 0 if neither."""
    meaning: str
    lacking: str = "No known price"
    is_sum: bool = False

    def why_unknown(self, metrics: Json) -> str:
        needs_hooks = self in (WASTED, STABILITY, PER_SUCCESS) and metrics["basis"] == "buckets"
        return "Unavailable without the hooks" if needs_hooks else self.lacking

    def shown(self, metrics: Json) -> str:
        value = metrics[self.field]
        if self is not WASTED or not value:
            return self.show(value)
        # A process that is not hooked may have read the write.
        if is_poorly_covered(metrics.get("coverage")):
            return AT_MOST + self.show(value)
        return ABOUT * bool(metrics["wasted_estimated"]) + self.show(value)


SPEND = Metric("Spend", "cost", cents, 0, "At list prices or your own rates.", is_sum=True)
SAVED = Metric(
    "Saved by caching",
    "saved",
    cents,
    1,
    "The cost with no caching, less the spend. Net of write premiums.",
    is_sum=True,
)
WASTED = Metric(
    "Wasted writes",
    "wasted_write_cost",
    cents,
    -1,
    "What was paid for cache writes that expired unread.",
    is_sum=True,
)
HIT_RATE = Metric(
    "Hit rate",
    "hit_rate",
    percent,
    1,
    "The share of input tokens that were read from the cache.",
    "Cache reads are not reported",
)
EFFECTIVE = Metric(
    "Effective $/1M", "effective_per_million", money, -1, "What a million input tokens cost."
)
STABILITY = Metric(
    "Prefix stability",
    "prefix_stability",
    percent,
    1,
    "The share of requests whose first 1,000 tokens were sent before within the hour.",
    "No fingerprints to compare",
)
PER_SUCCESS = Metric(
    "Cost per success",
    "cost_per_success",
    money,
    -1,
    "The cost of tasks with an outcome, failed ones included, for each that succeeded.",
    "No successful task with a price",
)


def draw_tiles(tiles: Iterable[Tile]) -> None:
    draw("tiles", tiles=tiles)


def compared(view: View, metrics: Iterable[Metric], total: Json) -> list[Tile]:
    earlier = view.period.before()
    first = parse_time(view.choices["since"], view.now)
    before = view.get("/v1/stats", earlier, by="provider")["total"] if first < earlier.until else {}
    # Against a period that records only partly cover, every sum would seem to have soared.
    is_whole = first <= earlier.since + earlier.length // 20
    return [
        _tile(
            metric, total, before if has_calls(before) and (is_whole or not metric.is_sum) else {}
        )
        for metric in metrics
    ]


def has_calls(metrics: Json) -> bool:
    return any(metrics.get(name) for name in ("requests", "uncached", "cache_read", "output"))


def _tile(metric: Metric, total: Json, before: Json) -> Tile:
    now, then = total[metric.field], before.get(metric.field)
    tile = Tile(metric.label, metric.shown(total), meaning=metric.meaning)
    if now is None:
        return tile._replace(remark=metric.why_unknown(total))
    if then is None:
        return tile._replace(remark="No earlier period to compare")
    if metric.show is percent:
        size = f"{abs(now - then) * 100:.1f} pts"
    elif then > 0 and now >= 0:
        size = f"{now / then:,.0f}\N{MULTIPLICATION SIGN}" if now >= 10 * then else ""
        size = size or f"{abs(now / then - 1):.0%}"
    else:
        size = metric.show(abs(now - then))
    if size in ("0.0 pts", "0%") or now == then:
        return tile._replace(remark="As in the period before")
    gain = metric.better * (now - then)
    return tile._replace(
        change=f"{_UP if now > then else _DOWN} {size}",
        mood="good" if gain > 0 else "bad" if gain < 0 else "",
        remark=f"from {metric.shown(before)}",
    )
