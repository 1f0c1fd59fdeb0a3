"""Serves the hit rates of self-hosted engines."""

from fastapi import APIRouter, Response

from prefixwatch.analytics.engines import engines
from prefixwatch.service.requests import CurrentService, Selected, json_reply

router = APIRouter(tags=["read"])


@router.get("/v1/engines")
def get_engines(service: CurrentService, selection: Selected) -> Response:
    """The prefix-cache hit rate of each replica, in total and over time."""
    return json_reply(engines(service.store.records, selection))
