"""Sets the provider's own tokens and charges beside the records and the computed cost."""

from collections import Counter, defaultdict
from typing import Any

import msgspec
from sqlalchemy import select

from prefixwatch.analytics.buckets.sharing import whole_days
from prefixwatch.analytics.buckets.sums import bucket_sums
from prefixwatch.analytics.metrics import ratio
from prefixwatch.analytics.prices import PICODOLLARS
from prefixwatch.analytics.selection import Grouping, Selection
from prefixwatch.analytics.sums import call_sums
from prefixwatch.core.clock import to_datetime
from prefixwatch.core.usage import Json
from prefixwatch.store.database import Database
from prefixwatch.store.functions import between
from prefixwatch.store.tables.buckets import bills

_SPENT = ("uncached_cost", "read_cost", "write_cost", "output_cost")


class Comparison(msgspec.Struct, kw_only=True):
    """Defined in docs/usage-apis.md. Money is in dollars, and `None` is unknown."""

    provider: str
    day: str | None
    provider_input: int | None
    recorded_input: int
    coverage: float | None
    recorded_cost: float
    computed_cost: float | None
    unpriced_input: int
    billed_cost: float | None
    billed_other: float | None
    difference: float | None


def reconciliation(database: Database, selection: Selection, now: int) -> Json:
    """For each provider, and for each UTC day on which it reported usage or a charge."""
    provider = {name: value for name, value in selection.labels.items() if name == "provider"}
    days = _daily_sums(database, Selection(*whole_days(selection), provider), now)
    providers: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for (name, _), sums in sorted(days.items()):
        providers[name].update(sums)
    return {
        "providers": [_compared(name, None, sums) for name, sums in providers.items()],
        "days": [
            _compared(name, to_datetime(day).date().isoformat(), sums)
            for (name, day), sums in sorted(days.items())
        ],
    }


def _daily_sums(
    database: Database, selection: Selection, now: int
) -> dict[tuple[Any, ...], Counter[str]]:
    days: defaultdict[tuple[Any, ...], Counter[str]] = defaultdict(Counter)
    by_tier = Grouping(("provider", "day", "tier"))
    for (provider, day, tier), sums in bucket_sums(database, selection, by_tier).items():
        cost = sum(sums[name] for name in _SPENT)
        days[provider, day].update(
            reported=1,
            provider_input=sums["polled_input"],
            priced_input=sums["priced_input"],
            computed_cost=cost,
            # Anthropic's cost report leaves out the Priority Tier, which is paid for in advance.
            billable=0 if (provider, tier) == ("anthropic", "priority") else cost,
        )
    chosen = between(bills, selection.since, selection.until) & selection.has_labels(bills)
    for day, provider, for_tokens, for_other in database.rows(select(bills).where(chosen)):
        days[provider, day].update(bills=1, billed=int(for_tokens), other=int(for_other))
    recorded = call_sums(database, selection, Grouping(("provider", "day")), now) if days else {}
    for key, sums in days.items():
        calls = recorded.get(key, Counter())
        sums["recorded_input"] = calls["uncached"] + calls["cache_read"] + calls["cache_write"]
        sums["recorded_cost"] = sum(calls[name] for name in _SPENT)
        if sums["reported"]:
            sums["seen_input"] = sums["recorded_input"]
        if sums["bills"] and sums["reported"] and sums["priced_input"] == sums["provider_input"]:
            sums.update(comparable=1, difference=sums["billable"] - sums["billed"])
    return days


def _compared(provider: str, day: str | None, sums: Counter[str]) -> Comparison:
    def dollars(name: str, given: str) -> float | None:
        return sums[name] / PICODOLLARS if sums[given] else None

    return Comparison(
        provider=provider,
        day=day,
        provider_input=sums["provider_input"] if sums["reported"] else None,
        recorded_input=sums["recorded_input"],
        coverage=ratio(sums["seen_input"], sums["provider_input"]),
        recorded_cost=sums["recorded_cost"] / PICODOLLARS,
        computed_cost=dollars("computed_cost", given="priced_input"),
        unpriced_input=sums["provider_input"] - sums["priced_input"],
        billed_cost=dollars("billed", given="bills"),
        billed_other=dollars("other", given="bills"),
        difference=dollars("difference", given="comparable"),
    )
