"""What providers and self-hosted engines report of themselves, beside what was recorded."""

from prefixwatch.core.bucket import TRUSTED_COVERAGE
from prefixwatch.core.display import UNKNOWN, number, percent
from prefixwatch.dashboard import api, cells
from prefixwatch.dashboard.markup import card
from prefixwatch.dashboard.table import Column, Table, figure
from prefixwatch.dashboard.view import View
from prefixwatch.dashboard.wording import cents, compact


def draw_reconciliation(view: View) -> None:
    found = api.get("/v1/reconciliation", provider=view.param("provider"), **view.period.query())
    if not (rows := found["providers"]):
        return

    def coverage(share: float | None) -> str:
        if share is None:
            return UNKNOWN
        return cells.tinted(percent(share), "bad" if share < TRUSTED_COVERAGE else "")

    columns = (
        Column("Provider", "provider"),
        figure("Polled input", "provider_input", compact),
        figure("Recorded input", "recorded_input", compact),
        figure("Coverage", "coverage", coverage, "The share of polled input that left a record."),
        figure("Recorded cost", "recorded_cost", cents),
        figure("Polled cost", "computed_cost", cents, "The polled tokens, at our prices."),
        figure("Billed", "billed_cost", cents, "What the provider charged for tokens."),
        figure("Difference", "difference", cents, "Polled cost less billed, on days with both."),
    )
    caption = "The providers' own totals, for all templates. They are never added to the records."
    with card("Polled beside recorded", caption) as top:
        Table(view, "reconciliation", rows).draw(columns, top)


def draw_engines(view: View) -> None:
    rows = api.get("/v1/engines", model=view.param("model"), **view.period.query())["replicas"]
    if not rows:
        return
    columns = (
        Column("Replica", "replica"),
        Column("Engine", "engine"),
        Column("Model", "model"),
        Column("Hit rate", "hit_rate", cells.hit_meter),
        figure("Input tokens", "input", compact),
        figure("Restarts", "restarts", number),
        Column("Last seen", "last_seen", view.moment),
    )
    with card("Self-hosted engines", "From each replica's own counters.") as top:
        Table(view, "engines", rows).draw(columns, top)
