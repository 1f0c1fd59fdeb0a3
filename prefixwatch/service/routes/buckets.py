"""Takes the providers' buckets, and sets them beside the records."""

from fastapi import APIRouter, Request, Response

from prefixwatch.analytics.buckets.reconciliation import reconciliation
from prefixwatch.collector.batch import split_rows
from prefixwatch.collector.buckets import take_buckets
from prefixwatch.service.requests import (
    CurrentService,
    PendingRecords,
    Selected,
    json_reply,
    service_of,
)
from prefixwatch.service.routes.ingest import in_turn

router = APIRouter()


@router.post("/v1/buckets", tags=["ingest"])
async def add_buckets(request: Request) -> Response:
    """Store a provider's totals by period, framed like records. `pull` and `import` use this."""
    service, body = service_of(request), await request.body()
    return json_reply(
        await in_turn(lambda: take_buckets(service.buckets, split_rows(body), service.clock()))
    )


@router.get("/v1/reconciliation", tags=["read"])
def get_reconciliation(
    service: CurrentService, selection: Selected, pending: PendingRecords
) -> Response:
    """The providers' tokens and charges beside ours, by UTC day. Only `provider` filters it."""
    answer = reconciliation(service.store.records, selection, service.clock())
    return json_reply(answer | {"pending_records": pending})
