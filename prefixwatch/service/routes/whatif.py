"""Serves what a replay of a template's recent calls can tell."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from prefixwatch.analytics.prices import Prices
from prefixwatch.analytics.selection import BadQuestion, Selection
from prefixwatch.analytics.whatif.comparison import KEEP_ALIVE, Question, whatif
from prefixwatch.analytics.whatif.gaps import gaps
from prefixwatch.analytics.whatif.prompt_map import CALLS, prompt_map
from prefixwatch.analytics.whatif.scenarios import FOREVER
from prefixwatch.analytics.whatif.window import Window, latest_calls
from prefixwatch.core.clock import parse_duration
from prefixwatch.service.parts import Service
from prefixwatch.service.requests import CurrentService, PendingRecords, Selected, json_reply
from prefixwatch.service.settings.general import General

router = APIRouter(tags=["read"])

_LIMIT = 2000
_MOST_REPLAYED = 1_000_000

Limit = Annotated[int, Query(ge=1, le=200_000, description="Replay this many of the latest calls.")]
Lengths = Annotated[list[str] | None, Query(max_length=8, description="Such as `20m` or `2h`.")]


@router.get("/v1/whatif")
def get_whatif(
    service: CurrentService,
    selection: Selected,
    pending: PendingRecords,
    limit: Limit = _LIMIT,
    top: Annotated[int, Query(ge=1, description="Only this many of the dearest templates.")] = 20,
    ttl: Lengths = None,
    keep_alive: Lengths = None,
) -> Response:
    """Each template's modelled cost with other TTLs, markers, keep-alive calls or no caching."""
    question = Question(
        min(service.clock(), selection.until),
        limit,
        min(top, _MOST_REPLAYED // limit),
        [FOREVER if text == "forever" else _length(text) for text in ttl or ()],
        [_length(text) for text in keep_alive] if keep_alive else KEEP_ALIVE,
    )
    answer = whatif(service.store.records, selection, _prices(service), question)
    return json_reply(answer | {"pending_records": pending})


@router.get("/v1/gaps")
def get_gaps(
    service: CurrentService, selection: Selected, pending: PendingRecords, limit: Limit = _LIMIT
) -> Response:
    """A histogram of the time between a template's calls that share a prefix, with the TTLs."""
    answer = gaps(_window(service, selection, limit), _prices(service))
    return json_reply(answer | {"pending_records": pending})


@router.get("/v1/prompt-map")
def get_prompt_map(
    service: CurrentService, selection: Selected, pending: PendingRecords, limit: Limit = CALLS
) -> Response:
    """The parts of a template's latest prompt, how often each changes, and where it breaks."""
    answer = prompt_map(_window(service, selection, limit))
    return json_reply(answer | {"pending_records": pending})


def _window(service: Service, selection: Selection, limit: int) -> Window:
    if "template" not in selection.labels:
        raise BadQuestion("name a `template`")
    return latest_calls(service.store.records, selection, limit)


def _prices(service: Service) -> Prices:
    return Prices(service.settings[General].prices)


def _length(text: str) -> int:
    try:
        length = parse_duration(text)
    except ValueError as error:
        raise BadQuestion(str(error)) from None
    if not length:
        raise BadQuestion("a TTL or a keep-alive time must be longer than 0")
    return length
