"""Builds the HTTP API."""

from importlib.metadata import version

from fastapi import FastAPI, Request, Response

from prefixwatch.analytics.selection import BadQuestion
from prefixwatch.collector.batch import BadBatch, BatchTooLarge
from prefixwatch.core.discovery import modules_of
from prefixwatch.service.parts import Service
from prefixwatch.service.requests import json_reply

_REFUSALS = {BadQuestion: 400, BadBatch: 400, BatchTooLarge: 413}


def create_app(service: Service) -> FastAPI:
    app = FastAPI(title="Prefixwatch", version=version("prefixwatch"), redoc_url=None)
    app.state.service = service
    for module in modules_of("prefixwatch.service.routes"):
        app.include_router(module.router)
    for kind, status in _REFUSALS.items():

        async def refuse(_: Request, error: Exception, status: int = status) -> Response:
            return json_reply({"detail": str(error)}, status)

        app.add_exception_handler(kind, refuse)
    return app
