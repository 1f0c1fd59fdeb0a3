"""Serves Prometheus."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from fastapi import APIRouter, Request, Response

from prefixwatch.service.parts import Service
from prefixwatch.service.requests import CurrentService
from prefixwatch.service.settings.prometheus import Prometheus

if TYPE_CHECKING:
    from prometheus_client import Metric

router = APIRouter(tags=["read"])

_one_scrape_at_a_time = threading.Lock()


@dataclass(frozen=True)
class _Scrape:
    service: Service

    def collect(self) -> Iterator["Metric"]:
        from prometheus_client import PROCESS_COLLECTOR

        from prefixwatch.service.prometheus.health import health_metrics
        from prefixwatch.service.prometheus.usage import usage_metrics

        service = self.service
        limit = service.settings[Prometheus].metrics_max_pairs
        yield from usage_metrics(service.store, service.clock(), limit)
        yield from health_metrics(service)
        yield from PROCESS_COLLECTOR.collect()


@router.get("/metrics", response_class=Response)
def get_metrics(service: CurrentService, request: Request) -> Response:
    """Usage by template and model, and the service's health. It does not wait for analysis."""
    from prometheus_client.exposition import choose_encoder

    encode, content_type = choose_encoder(request.headers.get("accept", ""))
    with _one_scrape_at_a_time:
        return Response(encode(_Scrape(service)), headers={"content-type": content_type})
