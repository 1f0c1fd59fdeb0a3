"""Deletes a tenant's records."""

from typing import Annotated

from fastapi import APIRouter, Query

from prefixwatch.core.record import MAX_NAME_LENGTH
from prefixwatch.service.requests import CurrentService
from prefixwatch.store.deletion import count_tenant, delete_tenant

router = APIRouter(tags=["admin"])


@router.delete("/v1/records")
def delete_records(
    service: CurrentService,
    tenant: Annotated[str, Query(min_length=1, max_length=MAX_NAME_LENGTH)],
    dry_run: Annotated[bool, Query(description="Only count them.")] = False,
) -> dict[str, int]:
    """Delete all of a tenant's records for good, and take them out of every figure."""
    count = count_tenant(service.store.records, tenant)
    if count and not dry_run:
        with service.analyst.paused():
            delete_tenant(service.store.records, tenant)
        service.analyst.catch_up()
    return {"records": count}
