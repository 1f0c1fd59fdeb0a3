"""Splits a change in spend into volume, model mix and caching, template by template."""

from collections import Counter, defaultdict
from typing import NamedTuple

from prefixwatch.analytics.metrics import input_cost
from prefixwatch.analytics.sums import Sums
from prefixwatch.core.record import UNLABELLED


class Change(NamedTuple):
    """In picodollars. The parts add up to the whole change."""

    volume: int
    model_mix: int
    caching: int


def by_template(sums: Sums) -> defaultdict[str, Counter[str]]:
    """Add up sums that are grouped by template and model."""
    templates: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for (template, model), group in sums.items():
        # Such a name follows the model, so a switch of model would pass for a change in volume.
        total = templates[UNLABELLED if template == f"{UNLABELLED}/{model}" else template]
        total.update(group)
        total["priced_output"] += group["output"] if group["priced_input"] else 0
    return templates


def change_between(before: Counter[str], after: Counter[str]) -> Change:
    """A template that is new, or gone, is all volume."""
    old_input, new_input = input_cost(before), input_cost(after)
    whole = new_input + after["output_cost"] - old_input - before["output_cost"]
    if not (before["plain_cost"] and after["priced_input"]):
        return Change(whole, 0, 0)
    # This period's tokens, at what a token cost before.
    volume = old_input * after["priced_input"] // before["priced_input"] - old_input
    if before["priced_output"]:
        volume += before["output_cost"] * after["priced_output"] // before["priced_output"]
        volume -= before["output_cost"]
    else:
        volume += after["output_cost"] - before["output_cost"]
    # What the input cost, less what it would have at the earlier discount.
    caching = new_input - after["plain_cost"] * old_input // before["plain_cost"]
    return Change(volume, whole - volume - caching, caching)
