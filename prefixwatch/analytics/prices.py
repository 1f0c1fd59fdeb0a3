"""What a token costs: list prices, the gaps in them, and the user's own rates."""

import re
from collections.abc import Mapping, Sequence
from datetime import date
from decimal import Decimal
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, model_validator

from prefixwatch.core.clock import MINUTE, to_datetime
from prefixwatch.core.rules import rules_for

PICODOLLARS = 10**12
"""In a dollar. A price per million tokens with six decimals is a whole number of these a token."""

# Prices that follow the time of day change on the half hour.
_PERIOD = 30 * MINUTE

_REGIONAL_UPLIFT = Decimal("1.1")
_UPLIFTED = {
    ("anthropic", "us"): r"claude-([a-z]+-(4-[6-9]\b|[5-9])|mythos)",
    ("google", "regional"): r"claude-[a-z]+-(4-[5-9]\b|[5-9])|gemini-(3\.[5-9]|3\.1-flash-|[4-9])",
    ("openai", "regional"): r"gpt-(5\.[4-9]|[6-9])",
}
_LONG_WRITE_RATIO = {"gpt": Decimal("2.5"), "claude": Decimal(2)}
_VERTEX_WRITES = (r"gemini-4-(neon|hydrogen)", date(2027, 1, 12), Decimal("1.25"))
_HALF_FOR_BATCH = ("anthropic", "openai")
_CONTEXTS = {"batch": {"processing": "batch"}, "fast": {"speed": "fast", "service_tier": "fast"}}

PerMillion = Annotated[Decimal, Field(ge=0, le=1000)]


class Rates(NamedTuple):
    """Picodollars a token, and a fee for each request."""

    input: int
    cache_read: int
    cache_write: int
    cache_write_long: int
    output: int
    fee: int = 0


class OwnRate(BaseModel):
    """A `[[prices]]` setting: dollars per million tokens, or a discount on the list price."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    model: str = "*"
    provider: str | None = None
    tier: str | None = None
    since: date | None = None
    until: date | None = None
    input: PerMillion | None = None
    cache_read: PerMillion | None = None
    cache_write: PerMillion | None = None
    cache_write_long: PerMillion | None = None
    output: PerMillion | None = None
    discount: Annotated[Decimal, Field(ge=0, le=1)] = Decimal(0)

    @model_validator(mode="after")
    def _sets_something(self) -> "OwnRate":
        if not self.discount and not self.prices():
            raise ValueError("give a discount or at least one price")
        return self

    def prices(self) -> dict[str, Decimal]:
        return self.model_dump(include=set(Rates._fields), exclude_none=True)

    def covers(self, provider: str | None, model: str, tier: str | None, day: date) -> bool:
        return (
            fnmatchcase(model.lower(), self.model.lower())
            and self.provider in (None, provider)
            and self.tier in (None, tier or "standard")
            and (self.since or date.min) <= day < (self.until or date.max)
        )


class Prices:
    def __init__(self, own: Sequence[OwnRate] = ()) -> None:
        self.own = tuple(own)
        self._steps = lru_cache(maxsize=8192)(self._look_up)

    def rates(
        self,
        provider: str | None,
        model: str,
        time: int,
        input_tokens: int = 0,
        tier: str | None = None,
        geo: str | None = None,
    ) -> Rates | None:
        """The rates of one request, or `None` if the model has no known price."""
        for above, rates in self._steps(provider, model, tier, geo, time // _PERIOD):
            if input_tokens > above:
                return rates
        return None

    def _look_up(
        self, provider: str | None, model: str, tier: str | None, geo: str | None, period: int
    ) -> list[tuple[int, Rates]]:
        """Rates by the prompt length above which they hold, longest first."""
        time = period * _PERIOD
        steps = _list_prices(provider, model, tier, geo, time)
        day = to_datetime(time).date()
        own = next((rate for rate in self.own if rate.covers(provider, model, tier, day)), None)
        if own is not None:
            steps = {above: _with_own(prices, own) for above, prices in (steps or {-1: {}}).items()}
        return [
            (above, _to_rates(prices))
            for above, prices in sorted(steps.items(), reverse=True)
            if "input" in prices
        ]


def _list_prices(
    provider: str | None, model: str, tier: str | None, geo: str | None, time: int
) -> dict[int, dict[str, Decimal]]:
    """Dollars per million, by the prompt length above which they hold."""
    # The catalog takes a third of a second to import, and most commands price nothing.
    from prefixwatch.analytics.catalog import find_model

    if provider == "bedrock" and geo == "global" and model.startswith("claude"):
        model = f"global.anthropic.{model}"
    found = find_model(provider, model)
    if found is None:
        return {}
    seller, info = found
    moment = to_datetime(time)
    # A reseller that is listed at the maker's prices does not have the maker's tiers.
    has_tiers = tier is not None and any(info is listed for listed in seller.models)
    context: Any = _CONTEXTS.get(tier or "", {"service_tier": tier}) if has_tiers else None
    listed = info.get_prices(moment, context)
    # The catalog has batch prices only from the day on which it first listed them.
    is_halved = (
        tier == "batch" and seller.id in _HALF_FOR_BATCH and listed == info.get_prices(moment)
    )
    named = {
        "input": listed.input_mtok,
        "cache_read": listed.cache_read_mtok,
        "cache_write": listed.cache_write_mtok,
        "cache_write_long": listed.cache_write_1h_mtok,
        "output": listed.output_mtok,
        "fee": listed.requests_kcount,
    }
    if not any(price is not None for price in vars(listed).values()):
        named["input"] = Decimal(0)  # Listed as free.
    starts = {tier.start for price in named.values() for tier in getattr(price, "tiers", ())}
    steps = {}
    for above in (-1, *starts):
        prices = {name: _at(price, above) for name, price in named.items() if price is not None}
        if "input" in prices:
            _fill_write_prices(prices, provider, model, moment.date())
        if re.search(_UPLIFTED.get((seller.id, geo or ""), "(?!)"), model):
            prices = {name: price * _REGIONAL_UPLIFT for name, price in prices.items()}
        steps[above] = {name: price / 2 for name, price in prices.items()} if is_halved else prices
    return steps


def _at(price: Any, above: int) -> Decimal:
    if isinstance(price, Decimal):
        return price
    reached = [tier.price for tier in price.tiers if tier.start <= above]
    return Decimal(reached[-1] if reached else price.base)


def _fill_write_prices(
    prices: dict[str, Decimal], provider: str | None, model: str, day: date
) -> None:
    models, since, ratio = _VERTEX_WRITES
    if provider == "vertex" and day >= since and re.search(models, model):
        prices.setdefault("cache_write", prices["input"] * ratio)
    long_ratio = _LONG_WRITE_RATIO.get(rules_for(model).family)
    if long_ratio and "cache_write" in prices:
        prices.setdefault("cache_write_long", prices["input"] * long_ratio)


def _with_own(listed: Mapping[str, Decimal], own: OwnRate) -> dict[str, Decimal]:
    prices = dict(listed)
    if own.input is not None and listed.get("input"):
        # Cache prices are multiples of the input price, so they follow it.
        for name in prices.keys() & {"cache_read", "cache_write", "cache_write_long"}:
            prices[name] = prices[name] * own.input / listed["input"]
    return {name: price * (1 - own.discount) for name, price in (prices | own.prices()).items()}


def _to_rates(prices: Mapping[str, Decimal]) -> Rates:
    plain = prices["input"]
    write = prices.get("cache_write", plain)
    per_million = (
        plain,
        prices.get("cache_read", plain),
        write,
        prices.get("cache_write_long", write),
        prices.get("output", Decimal(0)),
        prices.get("fee", Decimal(0)) * 1000,  # Listed for a thousand requests.
    )
    return Rates(*(round(price * PICODOLLARS / 1_000_000) for price in per_million))
