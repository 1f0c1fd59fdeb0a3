"""Serves the metrics, and the records behind them."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response

from prefixwatch.analytics.export import export_page
from prefixwatch.analytics.layers import layer_shares
from prefixwatch.analytics.stats import stats
from prefixwatch.core.clock import to_datetime
from prefixwatch.service.requests import CurrentService, PendingRecords, Selected, json_reply

router = APIRouter(tags=["read"])


@router.get("/v1/stats")
def get_stats(
    service: CurrentService,
    selection: Selected,
    pending: PendingRecords,
    by: str = "template",
    per: Literal["minute", "hour", "day"] | None = None,
) -> Response:
    """The metrics in total and for each group. With `per`, a group has a row for each period."""
    database, now = service.store.records, service.clock()
    answer = stats(database, selection, now, by, per)
    layers = layer_shares(database, selection, now, answer["total"]["requests"] or 0)
    return json_reply(answer | {"response_cache": layers, "pending_records": pending})


@router.get("/v1/records")
def get_records(
    service: CurrentService,
    selection: Selected,
    pending: PendingRecords,
    size: Annotated[int, Query(ge=1, le=100_000)] = 20_000,
) -> Response:
    """A page of records in order of time. Pass `next` as `since` for the page after it."""
    page, following = export_page(service.store.records, selection, size)
    following_time = to_datetime(following) if following else None
    return json_reply({"records": page, "next": following_time, "pending_records": pending})
