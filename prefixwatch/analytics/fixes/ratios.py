"""Prints the client's table of price ratios, for client/fixes/ratios.json."""

import json

from genai_prices.data_snapshot import get_snapshot

from prefixwatch.analytics.prices import Prices
from prefixwatch.core.clock import wall_clock
from prefixwatch.core.rules import rules_for

_SELLERS = ("anthropic", "openai", "google", "deepseek", "x-ai", "aws")


def price_ratios(time: int) -> dict[str, dict[str, list[float]]]:
    """Read, write and long write over the input price, by family and model."""
    table: dict[str, dict[str, list[float]]] = {}
    prices = Prices()
    for seller in (each for each in get_snapshot().providers if each.id in _SELLERS):
        for model in seller.models:
            family, rates = rules_for(model.id).family, prices.rates(seller.id, model.id, time)
            is_resold = seller.id in ("aws", "google") and family not in ("nova", "gemini")
            if rates and rates.cache_read < rates.input and not is_resold:
                name = model.id.lower().replace(".", "-").removesuffix("-latest")
                costs = rates.cache_read, rates.cache_write, rates.cache_write_long
                table.setdefault(family, {})[name] = [round(c / rates.input, 4) for c in costs]
    return table


if __name__ == "__main__":
    families = (
        f' "{family}": {{\n'
        + ",\n".join(f'  "{name}": {json.dumps(row)}' for name, row in sorted(models.items()))
        + "\n }"
        for family, models in sorted(price_ratios(wall_clock()).items())
    )
    print("{\n" + ",\n".join(families) + "\n}")
