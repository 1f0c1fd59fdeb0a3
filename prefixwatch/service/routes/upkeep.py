"""Health and maintenance."""

from fastapi import APIRouter

from prefixwatch.service.requests import CurrentService

router = APIRouter()


@router.get("/healthz", tags=["open"])
async def health() -> dict[str, str]:
    return {"status": "ok"}


@router.post("/v1/rebuild", status_code=204, tags=["admin"])
def rebuild(service: CurrentService) -> None:
    """Recompute every verdict from the stored records."""
    service.analyst.rebuild()
