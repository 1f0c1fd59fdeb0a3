"""Describes the API."""

from fastapi import APIRouter, Request, Response

from prefixwatch.service.pages import page
from prefixwatch.service.requests import json_reply

router = APIRouter(tags=["read"], include_in_schema=False)


@router.get("/openapi.json")
def get_schema(request: Request) -> Response:
    return json_reply(request.app.openapi())


@router.get("/docs")
def get_docs(request: Request) -> Response:
    return page("reference", api=request.app.openapi())
