"""What a template's fixes did, in the same words in the terminal, the dashboard and the report."""

from collections.abc import Iterator

from prefixwatch.core.display import money, percent, plural
from prefixwatch.core.usage import Json


def fix_sentences(result: Json) -> Iterator[str]:
    without, fixed, saved = result["without"], result["fixed"], result["fix_saved"]
    other = "for the holdout" if result["baseline"] == "holdout" else "before"
    against = f", against {percent(without['hit_rate'])} {other}" if saved is not None else ""
    names = ", ".join(result["fixes"])
    yield f"With {names}, the hit rate is {percent(fixed['hit_rate'])}{against}."
    if saved is None:
        yield "The saving is unknown: it takes a price, and calls without the fixes to compare."
    elif interval := result["fix_saved_interval"]:
        low, high = map(money, interval)
        yield f"That saved {money(saved)} (measured; 95% interval {low} to {high})."
    else:
        yield f"That saved about {money(saved)} (modelled)."
    if fixed["tasks"] and without["tasks"]:
        yield (
            f"{percent(fixed['success_rate'])} of {plural(fixed['tasks'], 'task')} succeeded, "
            f"against {percent(without['success_rate'])} of {without['tasks']:,} held out."
        )
