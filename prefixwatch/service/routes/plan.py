"""Serves the caching client's plan."""

import threading
import time
from dataclasses import dataclass, field

from fastapi import APIRouter, Request, Response

from prefixwatch.analytics.fixes.plan import plan_for
from prefixwatch.analytics.prices import Prices
from prefixwatch.core.plan import Plan
from prefixwatch.service.requests import CurrentService, json_reply
from prefixwatch.service.settings.general import General

router = APIRouter(tags=["ingest"])

_KEPT_FOR = 10
"""Times as long as it took to make, so that a fleet's requests keep no core busy."""
_SLOW_SECONDS = 1
_WORTH_WAITING_FOR = 2000


@dataclass
class _Latest:
    plan: Plan = field(default_factory=Plan)
    expires: float = 0
    lock: threading.Lock = field(default_factory=threading.Lock)


@router.get("/v1/plan")
def get_plan(request: Request, service: CurrentService) -> Response:
    """Which fixes each template needs. It holds hashes, and no text."""
    latest: _Latest = vars(request.app).setdefault("latest_plan", _Latest())
    # While a plan is being made, only callers that would get none at all wait for it.
    if time.monotonic() >= latest.expires and latest.lock.acquire(blocking=not latest.expires):
        try:
            if time.monotonic() >= latest.expires:
                if service.analyst.pending_records() <= _WORTH_WAITING_FOR:
                    service.analyst.catch_up()
                start, prices = time.monotonic(), Prices(service.settings[General].prices)
                latest.plan = plan_for(service.store.records, prices, service.clock())
                took = time.monotonic() - start
                latest.expires = start + took * (_KEPT_FOR if took > _SLOW_SECONDS else 1)
        finally:
            latest.lock.release()
    return json_reply(latest.plan)
