"""Health and maintenance."""

from fastapi import APIRouter, Response

from prefixwatch.service.requests import CurrentService, json_reply
from prefixwatch.store.history import latest_time

router = APIRouter()


@router.get("/healthz", tags=["open"])
async def health() -> dict[str, str]:
    return {"status": "ok"}


@router.get("/v1/latest", tags=["ingest"])
def get_latest(service: CurrentService) -> Response:
    """When the latest stored call began."""
    return json_reply({"last_record": latest_time(service.store.records)})


@router.get("/v1/rejections", tags=["read"])
async def get_rejections(service: CurrentService) -> Response:
    """Rows taken in since this process started, and the latest reasons for rejecting some."""
    tally = service.intake.tally
    counts = {name: getattr(tally, name) for name in ("accepted", "duplicates", "rejected")}
    return json_reply(counts | {"rejections": tally.latest_rejections()})


@router.post("/v1/rebuild", status_code=204, tags=["admin"])
def rebuild(service: CurrentService) -> None:
    """Recompute every verdict from the stored records."""
    service.analyst.rebuild()
    service.buckets.rebuild()
