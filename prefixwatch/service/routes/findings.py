"""Serves the findings."""

from fastapi import APIRouter, Response

from prefixwatch.analytics.findings import findings
from prefixwatch.service.requests import CurrentService, PendingRecords, Selected, json_reply

router = APIRouter(tags=["read"])


@router.get("/v1/findings")
def get_findings(service: CurrentService, selection: Selected, pending: PendingRecords) -> Response:
    """Why each template misses the cache, where, since when and what it costs: dearest first."""
    found = findings(service.store.records, selection, service.clock())
    return json_reply({"findings": found, "pending_records": pending})
