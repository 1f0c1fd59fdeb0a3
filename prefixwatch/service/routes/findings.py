"""Serves the findings."""

from fastapi import APIRouter, Response

from prefixwatch.analytics.findings import findings
from prefixwatch.analytics.fixes.results import fix_results
from prefixwatch.service.requests import CurrentService, PendingRecords, Selected, json_reply

router = APIRouter(tags=["read"])


@router.get("/v1/findings")
def get_findings(service: CurrentService, selection: Selected, pending: PendingRecords) -> Response:
    """Why each template misses the cache, where, since when and what it costs: dearest first."""
    found = findings(service.store.records, selection, service.clock())
    fixes = fix_results(service.store.records, selection)
    return json_reply({"findings": found, "fixes": fixes, "pending_records": pending})
