"""Turns buckets into priced rows with templates, and cost reports into a bill for each day."""

from collections.abc import Sequence
from functools import lru_cache

import msgspec
from xxhash import xxh3_64_intdigest

from prefixwatch.analytics.buckets.naming import UsageLabel, template_and_scope
from prefixwatch.analytics.buckets.overlaps import View
from prefixwatch.analytics.prices import PICODOLLARS, OwnRate, Prices, Rates
from prefixwatch.core.bucket import Line
from prefixwatch.core.clock import DAY
from prefixwatch.store.facts import Row

_NO_RATES = Rates(0, 0, 0, 0, 0)


class BucketJudge:
    def __init__(self, own_rates: Sequence[OwnRate], labels: Sequence[UsageLabel]) -> None:
        self._prices = Prices(own_rates)
        self._labels = labels
        self._names = lru_cache(maxsize=65_536)(self._name)

    def verdicts(self, provider: str, views: Sequence[View]) -> list[Row]:
        """Rows of `bucket_verdicts`."""
        return [
            self._verdict(provider, view, line)
            for view in views
            for line in view.lines
            if line.input or line.output or line.requests
        ]

    def _verdict(self, provider: str, view: View, line: Line) -> Row:
        template, scope, tags = self._names(provider, line.model, line.api_key, line.workspace)
        source = "usage-api" if view.is_polled else "usage-export"
        labels = (template, provider, line.model or "", scope, source, tags, *("",) * 5)
        # A line is the sum of many prompts, so its size says nothing of their price.
        length = line.longer_than + 1
        rates = None
        if line.model:
            rates = self._prices.rates(provider, line.model, view.time, length, line.tier, line.geo)
        requests, tokens = line.requests or 0, line.input
        return (
            view.time,
            xxh3_64_intdigest(msgspec.msgpack.encode((provider, line.labels))) >> 1,
            view.until,
            *labels,
            line.tier or "",
            *(requests, line.uncached, line.cache_read or 0, line.cache_write, line.output),
            0 if line.cache_read is None else tokens,
            *((requests, tokens) if rates else (0, 0)),
            *(1, requests, tokens, int(line.requests is None)),
            *_costs(line, rates or _NO_RATES),
        )

    def _name(
        self, provider: str, model: str | None, api_key: str | None, workspace: str | None
    ) -> tuple[str, str, str]:
        line = Line(model=model, api_key=api_key, workspace=workspace)
        given = {"api_key": api_key, "project" if provider == "openai" else "workspace": workspace}
        tags = {name: value for name, value in given.items() if value}
        as_json = msgspec.json.encode(tags).decode() if tags else ""
        return *template_and_scope(self._labels, provider, line), as_json


def _costs(line: Line, rates: Rates) -> tuple[int, ...]:
    long = min(line.cache_write_long, line.cache_write)
    return (
        line.uncached * rates.input,
        (line.cache_read or 0) * rates.cache_read,
        (line.cache_write - long) * rates.cache_write + long * rates.cache_write_long,
        line.output * rates.output + (line.requests or 0) * rates.fee,
        line.input * rates.input,
    )


def daily_bills(provider: str, views: Sequence[View]) -> list[Row]:
    """Rows of `bills`."""
    days: dict[int, dict[bool, int]] = {}
    for view in views:
        for line in view.lines:
            day = days.setdefault(view.time - view.time % DAY, {True: 0, False: 0})
            day[line.for_tokens] += round(line.billed * PICODOLLARS)
    return [(time, provider, day[True], day[False]) for time, day in days.items()]
