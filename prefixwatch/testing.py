"""Assertions for your own tests. They need no service, no API key and no network."""

from collections.abc import Iterable, Mapping

from prefixwatch.core.display import percent
from prefixwatch.core.requests import Request, read_request
from prefixwatch.core.rules import rules_for
from prefixwatch.core.stable_prefix import breaks_in, modelled_hit_rate

__all__ = ["assert_stable_prefix"]


def assert_stable_prefix(
    requests: Iterable[object],
    *,
    conversation: bool = False,
    min_hit_rate: float | None = None,
    api: str | None = None,
) -> None:
    """Fail, showing the text that differs, unless the requests can share a cached prefix.

    Each request is a body (a dict or JSON), the keyword arguments of an SDK call, an exchange,
    or an httpx request. They must agree in their model, their tools, their system text and the
    parameters that those are cached under.

    Args:
        conversation: Each request must also repeat all the messages of the one before.
        min_hit_rate: The requests after the first must reach this modelled hit rate, from 0 to 1,
            which also takes the markers and the model's minimum length into account.
        api: The wire format, such as "anthropic", if it is not to be told from the requests.
    """
    __tracebackhide__ = True
    if isinstance(requests, Mapping | str | bytes):
        requests = [requests]
    read = [read_request(given, f"requests[{n}]", api) for n, given in enumerate(requests)]
    if len(read) < 2:
        raise ValueError("it takes at least two requests to compare their prefixes")
    if min_hit_rate is not None and not 0 <= min_hit_rate <= 1:
        raise ValueError("min_hit_rate is a share from 0 to 1")
    if breaks := breaks_in(read, conversation):
        count = f"{len(breaks)} of the {len(read) - 1} later requests"
        raise AssertionError(f"The prefix changes in {count}.\n{breaks[0]}")
    if min_hit_rate is not None and (hit_rate := modelled_hit_rate(read)) < min_hit_rate:
        raise AssertionError(
            f"The prefix is stable, but the modelled hit rate is {percent(hit_rate)}, "
            f"under {percent(min_hit_rate)}. {_hint(read[-1])}"
        )


def _hint(request: Request) -> str:
    rules = rules_for(request.model)
    if rules.max_markers and not request.prompt.markers:
        return "The requests carry no cache marker."
    marked = ", and only at a marker on text that recurs" if rules.max_markers else ""
    return f"This model caches from {rules.min_tokens:,} tokens on{marked}."
