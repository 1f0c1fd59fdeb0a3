"""Takes records and task outcomes."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from fastapi import APIRouter, Request, Response

from prefixwatch.collector.batch import BadBatch, split_rows
from prefixwatch.collector.receipt import Receipt
from prefixwatch.collector.rows import Raw
from prefixwatch.service.requests import json_reply, service_of

T = TypeVar("T")

router = APIRouter(tags=["ingest"])

_PARSED_IN_PLACE = 8192
"""A plain body under this size takes less time to parse than to hand to a thread."""

_parsers = ThreadPoolExecutor(2, "parser")


def _rows_like(example: dict[str, Any]) -> dict[str, Any]:
    content = {"schema": {"type": "array", "items": {"type": "object"}}, "example": [example]}
    return {"requestBody": {"required": True, "content": {"application/json": content}}}


_RECORD = {
    "time": "2026-09-07T09:00:00Z",
    "model": "claude-sonnet-4-6",
    "uncached": 12,
    "cache_read": 20480,
}


@router.post("/v1/usage", openapi_extra=_rows_like(_RECORD))
async def add_usage(request: Request) -> Response:
    """Store records, sent as a JSON array or JSON Lines, gzipped or not.

    The reply comes once they are on disk. A bad row is listed and does not affect the others.
    """
    return await _take(request, service_of(request).intake.submit_usage)


@router.post("/v1/tasks", openapi_extra=_rows_like({"task": "ticket-42", "success": True}))
async def add_outcomes(request: Request) -> Response:
    """Store task outcomes, framed like records."""
    return await _take(request, service_of(request).intake.submit_outcomes)


async def read_body(request: Request) -> bytes:
    """The body, which `Admission` has held to the route's limit."""
    return await request.body()


async def in_turn(parse: Callable[[], T]) -> T:
    """Unpack and parse a body away from the event loop. Few run at once, to bound memory."""
    return await asyncio.get_running_loop().run_in_executor(_parsers, parse)


async def _take(request: Request, submit: Callable[[Sequence[Raw]], "Future[Receipt]"]) -> Response:
    body = await request.body()

    def parse() -> "Future[Receipt]":
        try:
            return submit(split_rows(body))
        except BadBatch as error:
            service, kind = service_of(request), request.url.path.removeprefix("/v1/")
            service.intake.tally.add_rejected(kind, [f"the whole batch: {error}"], service.clock())
            raise

    is_light = len(body) < _PARSED_IN_PLACE and body[:1] in b"[{"
    receipt = parse() if is_light else await in_turn(parse)
    return json_reply(await asyncio.wrap_future(receipt))
