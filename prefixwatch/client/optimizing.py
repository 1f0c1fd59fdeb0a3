"""The public face of the fixes. docs/optimize.md describes them."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime, tzinfo
from typing import Any

from prefixwatch.client.call import Layer
from prefixwatch.client.fixes.declared import CLOSE, OPEN, without_signs
from prefixwatch.client.fixes.layer import layer_for
from prefixwatch.client.fixes.options import Options, is_off
from prefixwatch.client.fixes.view import forget_oldest
from prefixwatch.client.imports import when_imported
from prefixwatch.client.labels import current_labels
from prefixwatch.client.watching import Client, attach, attach_all

_first_asked: dict[str, datetime] = {}


def optimize(
    client: Client,
    *,
    relocate: bool = False,
    stagger: bool | float = False,
    holdout: float = 0,
    provider: str | None = None,
    responses: Layer | None = None,
) -> Client:
    """Watch a client and fix its requests so that they hit the provider's cache.

    Returns the same client. By default the model reads the same text in the same place.

    - `relocate` lets volatile lines be moved out of the system prompt.
    - `stagger` lets parallel calls wait for the first to fill the cache: 10 s, or as many as given.
    - `holdout` is the share of conversations to leave untouched, to measure the saving against.
    - `provider` names what is behind a custom base URL.
    - `responses` is a `ResponseCache`, which answers repeated calls without the provider.
    """
    return attach(
        client, _layers(Options(relocate, stagger, holdout), responses), provider=provider
    )


def optimize_all(
    *,
    relocate: bool = False,
    stagger: bool | float = False,
    holdout: float = 0,
    provider: str | None = None,
    responses: Layer | None = None,
) -> None:
    """`optimize` every client of the supported SDKs, those inside frameworks too."""
    options = Options(relocate, stagger, holdout)
    attach_all(_layers(options, responses), provider=provider)

    def add_litellm_hook() -> None:
        from prefixwatch.client.callbacks.litellm_fixes import optimize_every_call

        optimize_every_call(options)

    when_imported("litellm", add_litellm_hook)


def preview(
    request: Mapping[str, Any],
    *,
    after: Sequence[Mapping[str, Any]] = (),
    relocate: bool = False,
    provider: str | None = None,
    api: str | None = None,
) -> str:
    """How `optimize` would rewrite a request, as a diff. Nothing is sent.

    It learns from the requests in `after`. With none, it takes the prompt to recur, with another
    time and other ids. `api` names the wire format where the request's shape does not tell.
    """
    from prefixwatch.client.fixes.previewing import diff_of

    return diff_of([dict(each) for each in (*after, request)], Options(relocate), provider, api)


def dynamic(text: object) -> str:
    """Declare a part of a system prompt as volatile, so that `optimize` need not learn it.

    The text gets invisible signs around it, which an optimized client takes off again.
    """
    return str(text) if is_off() or not str(text) else f"{OPEN}{without_signs(str(text))}{CLOSE}"


def today(zone: tzinfo | None = None) -> date:
    """The date, local unless a zone is given, frozen for the current task or conversation."""
    labels, now = current_labels(), datetime.now().astimezone()
    if name := labels.task or labels.conversation:
        now = _first_asked.setdefault(name, now)
        forget_oldest(_first_asked, 50_000)
    return now.astimezone(zone).date()


def _layers(options: Options, responses: Layer | None) -> list[Layer]:
    return [layer for layer in (responses, layer_for(options)) if layer is not None]
