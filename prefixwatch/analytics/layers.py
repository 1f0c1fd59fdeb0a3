"""How the calls were shared between the response cache's layers and the provider."""

from collections import Counter
from dataclasses import replace

import msgspec

from prefixwatch.analytics.metrics import metrics_of, ratio
from prefixwatch.analytics.selection import Grouping, Selection
from prefixwatch.analytics.sums import call_sums
from prefixwatch.store.database import Database

_ORDER = ("exact", "normalized", "semantic")


class LayerShare(msgspec.Struct, kw_only=True):
    layer: str
    requests: int
    share: float | None
    """Of all calls, the provider's included."""
    saved: float | None
    """What the stored answers cost when the provider gave them."""
    unpriced_requests: int


def layer_shares(
    database: Database, selection: Selection, now: int, provider_requests: int
) -> list[LayerShare]:
    """Empty where the response cache answered nothing."""
    served = replace(selection, from_response_cache=True)
    sums = call_sums(database, served, Grouping(("served_by",)), now)
    by_layer: dict[str, Counter[str]] = {name: s for (name,), s in sums.items() if s["requests"]}
    calls = provider_requests + sum(group["requests"] for group in by_layer.values())
    shares = []
    for name in sorted(by_layer, key=lambda name: ((*_ORDER, name).index(name), name)):
        metrics = metrics_of(by_layer[name])
        shares.append(
            LayerShare(
                layer=name,
                requests=by_layer[name]["requests"],
                share=ratio(by_layer[name]["requests"], calls),
                saved=metrics.cost,
                unpriced_requests=metrics.unpriced_requests,
            )
        )
    return shares
