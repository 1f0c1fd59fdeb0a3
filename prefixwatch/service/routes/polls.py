"""Serves the hit rates of self-hosted engines, and how each poll last went."""

from fastapi import APIRouter, Response

from prefixwatch.analytics.engines import engines
from prefixwatch.collector.polls.status import read_statuses
from prefixwatch.service.polling import polled_vendors
from prefixwatch.service.requests import CurrentService, Selected, json_reply
from prefixwatch.service.settings.polls import Polls

router = APIRouter(tags=["read"])


@router.get("/v1/engines")
def get_engines(service: CurrentService, selection: Selected) -> Response:
    """The prefix-cache hit rate of each replica, in total and over time."""
    return json_reply(engines(service.store.records, selection))


@router.get("/v1/polls")
def get_polls(service: CurrentService) -> Response:
    """Each usage API and engine that is polled, with its last success and its present error."""
    names = [
        *(vendor.name for vendor in polled_vendors(service.settings)),
        *(f"engine {replica.label}" for replica in service.settings[Polls].engines),
    ]
    return json_reply({"polls": read_statuses(service.store.state, names)})
