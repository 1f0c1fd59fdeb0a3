"""The figures of the watched calls, by template and model."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import msgspec
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from prefixwatch.analytics.layers import layer_shares
from prefixwatch.analytics.metrics import metrics_of
from prefixwatch.analytics.prices import PICODOLLARS
from prefixwatch.analytics.selection import Grouping, Selection
from prefixwatch.analytics.sums import Sums, call_sums
from prefixwatch.core.clock import HOUR
from prefixwatch.service.prometheus.counters import OTHER, Series, advance
from prefixwatch.store import Store
from prefixwatch.store.cursors import read_cursors, write_cursors

_CURSOR = "metrics/counters"
_LABELS = ("template", "model")

# A counter's name and help, and the sum behind it; or a sum for each value of its `kind` label.
_COUNTERS: dict[str, tuple[str, str | dict[str, str]]] = {
    "requests": ("Calls that a provider answered.", "requests"),
    "priced_requests": ("Calls with a known price. Costs cover only these.", "priced_requests"),
    "tokens": (
        "Tokens. The kinds are disjoint.",
        {kind: kind for kind in ("uncached", "cache_read", "cache_write", "output")},
    ),
    "reported_input_tokens": ("Input of the calls that report cache reads.", "reported_input"),
    "cost_dollars": (
        "Computed cost.",
        {
            "uncached": "uncached_cost",
            "cache_read": "read_cost",
            "cache_write": "write_cost",
            "output": "output_cost",
        },
    ),
    "input_cost_without_caching_dollars": ("What the input would cost uncached.", "plain_cost"),
    "wasted_writes": ("Calls whose whole write expired unread.", "wasted_writes"),
    "wasted_write_tokens": ("Written tokens that expired unread.", "wasted_write_tokens"),
    "wasted_write_cost_dollars": ("What those tokens cost.", "wasted_write_cost"),
    "lost_cost_dollars": ("The modelled cost of missed tokens above the read rate.", "lost_cost"),
    "compared_requests": ("Calls whose prefix was compared with earlier ones.", "compared"),
    "stable_requests": (
        "Compared calls with an unchanged first 1,000 tokens (prefix) or tools and system text.",
        {"prefix": "prefix_stable", "static": "static_stable"},
    ),
}
_GAUGES = {
    "hit_rate": "Cache reads over input, in the past hour.",
    "prefix_stability": "Share of calls with unchanged first 1,000 tokens, in the past hour.",
    "static_stability": "Share of calls with unchanged tools and system text, in the past hour.",
}


def usage_metrics(store: Store, now: int, limit: int) -> Iterator[Metric]:
    # Read ahead of the sums: beside a later scrape's state, they would seem to have fallen.
    stored = read_cursors(store.state, [_CURSOR]).get(_CURSOR, "[]")
    past_hour = Selection(since=now - HOUR)
    sums, recent = (
        call_sums(store.records, selection, Grouping(_LABELS), now)
        for selection in (Selection(), past_hour)
    )
    series = advance(msgspec.json.decode(stored, type=list[Series]), sums, recent, limit)
    if (state := msgspec.json.encode(series).decode()) != stored:
        write_cursors(store.state, {_CURSOR: state})
    yield from _counters(series)
    yield from _gauges(recent, {each.pair[0] for each in series})
    shares = GaugeMetricFamily(
        "prefixwatch_response_cache_share",
        "Share of all calls that a layer of the response cache answered, in the past hour.",
        labels=["layer"],
    )
    requests = sum(group["requests"] for group in recent.values())
    for layer in layer_shares(store.records, past_hour, now, requests)[:limit]:
        shares.add_metric([layer.layer], layer.share or 0)
    yield shares


def _counters(series: list[Series]) -> Iterator[Metric]:
    for name, (description, measures) in _COUNTERS.items():
        kinds = {"": measures} if isinstance(measures, str) else measures
        labels = _LABELS if isinstance(measures, str) else (*_LABELS, "kind")
        family = CounterMetricFamily(f"prefixwatch_{name}", description, labels=labels)
        unit = PICODOLLARS if name.endswith("_dollars") else 1
        for each in series:
            if unit == 1 or each.shown.get("priced_requests"):  # An unknown price is not $0.
                for kind, measure in kinds.items():
                    family.add_metric([*each.pair, kind], each.shown.get(measure, 0) / unit)
        yield family


def _gauges(recent: Sums, named: set[str]) -> Iterator[Metric]:
    by_template: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for (template, _), group in recent.items():
        by_template[template if template in named else OTHER[0]].update(group)
    metrics = {template: metrics_of(group) for template, group in sorted(by_template.items())}
    for name, description in _GAUGES.items():
        family = GaugeMetricFamily(f"prefixwatch_{name}", description, labels=["template"])
        for template, figures in metrics.items():
            if (value := getattr(figures, name)) is not None:
                family.add_metric([template], value)
        yield family
