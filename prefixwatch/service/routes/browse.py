"""Serves what the dashboard draws beside the metrics: series, releases, tasks and sources."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from prefixwatch.analytics.browse.calls import judged_calls
from prefixwatch.analytics.browse.choices import choices
from prefixwatch.analytics.browse.releases import releases
from prefixwatch.analytics.browse.senders import senders, unpriced_models
from prefixwatch.analytics.browse.series import series, sparklines
from prefixwatch.analytics.browse.tasks import by_steps, dearest
from prefixwatch.analytics.selection import BadQuestion
from prefixwatch.core.clock import parse_duration
from prefixwatch.service.requests import CurrentService, PendingRecords, Selected, json_reply

router = APIRouter(tags=["read"])

Step = Annotated[str, Query(pattern=r"^[1-9]\d{0,2}[mhd]$", description="Such as `5m` or `1d`.")]
Limit = Annotated[int, Query(ge=1, le=1000)]


@router.get("/v1/choices")
def get_choices(service: CurrentService, pending: PendingRecords) -> Response:
    """The values that each label has had, commonest first, and the hours that hold calls."""
    return json_reply(choices(service.store.records) | {"pending_records": pending})


@router.get("/v1/series")
def get_series(
    service: CurrentService,
    selection: Selected,
    pending: PendingRecords,
    step: Step = "1d",
    tasks: Annotated[bool, Query(description="Count tasks too, which takes longer.")] = False,
) -> Response:
    """The metrics for each `step` of local time that has calls, from `time` up to `until`."""
    points = series(service.store.records, selection, service.clock(), parse_duration(step), tasks)
    return json_reply({"points": points, "pending_records": pending})


@router.get("/v1/sparklines")
def get_sparklines(
    service: CurrentService,
    selection: Selected,
    pending: PendingRecords,
    of: Annotated[list[str], Query(max_length=100, description="The templates.")],
    step: Step = "1d",
) -> Response:
    """The hit rate of each of some templates, for each `step` in which it has calls."""
    lines = sparklines(service.store.records, selection, service.clock(), parse_duration(step), of)
    return json_reply({"templates": lines, "pending_records": pending})


@router.get("/v1/releases")
def get_releases(service: CurrentService, selection: Selected, pending: PendingRecords) -> Response:
    """The latest 20 values of the tag `release` that were first seen in the period."""
    found = releases(service.store.records, selection)
    return json_reply({"releases": found, "pending_records": pending})


@router.get("/v1/tasks")
def get_tasks(
    service: CurrentService, selection: Selected, pending: PendingRecords, limit: Limit = 100
) -> Response:
    """The dearest tasks."""
    found = dearest(service.store.records, selection, "task", limit)
    return json_reply({"tasks": found, "pending_records": pending})


@router.get("/v1/tasks/steps")
def get_steps(service: CurrentService, selection: Selected, pending: PendingRecords) -> Response:
    """The hit rate and the cost of tasks, by how many calls they took."""
    found = by_steps(service.store.records, selection)
    return json_reply({"steps": found, "pending_records": pending})


@router.get("/v1/conversations")
def get_conversations(
    service: CurrentService, selection: Selected, pending: PendingRecords, limit: Limit = 100
) -> Response:
    """The dearest conversations."""
    found = dearest(service.store.records, selection, "conversation", limit)
    return json_reply({"conversations": found, "pending_records": pending})


@router.get("/v1/calls")
def get_calls(
    service: CurrentService,
    selection: Selected,
    pending: PendingRecords,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 2000,
) -> Response:
    """The calls of a `task` or a `conversation` in order of time, each with its verdict."""
    if selection.labels.keys().isdisjoint(("task", "conversation")):
        raise BadQuestion("name a `task` or a `conversation`")
    found = judged_calls(service.store.records, selection, service.clock(), limit + 1)
    answer = {"calls": found[:limit], "has_more": len(found) > limit}
    return json_reply(answer | {"pending_records": pending})


@router.get("/v1/sources")
def get_sources(service: CurrentService, selection: Selected, pending: PendingRecords) -> Response:
    """Each source with the time of its latest call, and the models that have no price."""
    records = service.store.records
    return json_reply(
        {
            "sources": senders(records, selection),
            "unpriced": unpriced_models(records, selection),
            "pending_records": pending,
        }
    )
