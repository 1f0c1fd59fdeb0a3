"""What the figures of a page leave out, and where they are not from records."""

from collections.abc import Iterator

from prefixwatch.core.bucket import is_poorly_covered
from prefixwatch.core.display import percent, plural
from prefixwatch.core.usage import Json
from prefixwatch.dashboard.markup import note
from prefixwatch.dashboard.view import View
from prefixwatch.dashboard.wording import compact


def draw_caveats(view: View, total: Json) -> None:
    if caveats := " ".join(_caveats(total)):
        note(caveats, "news", ("See the sources", view.link("sources")))


def _caveats(total: Json) -> Iterator[str]:
    if total["basis"] == "buckets":
        yield "These are the providers' own totals. Waste, stability and causes take the hooks."
    elif total["basis"] == "both":
        yield "The providers' own totals stand in where there are no records."
    if is_poorly_covered(total["coverage"]):
        yield f"Records cover {percent(total['coverage'])} of the input, so waste may be lower."
    if requests := total["unpriced_requests"]:
        yield f"Costs leave out {plural(requests, 'request')} with no known price."
    elif tokens := total["unpriced_input"]:
        yield f"Costs leave out {compact(tokens)} input tokens with no known price."
