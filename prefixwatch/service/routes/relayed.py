"""Takes calls as other tools report them: OpenTelemetry spans, and a LiteLLM proxy's logs."""

import asyncio
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from functools import lru_cache
from importlib import import_module
from typing import TypeVar

from fastapi import APIRouter, Request, Response

from prefixwatch.collector.batch import MAX_ROWS, BadBatch, BatchTooLarge, decompress, split_rows
from prefixwatch.collector.intake import Overloaded
from prefixwatch.collector.receipt import Receipt, Rejection
from prefixwatch.collector.rows import BadRow
from prefixwatch.core.fingerprint import Fingerprinter
from prefixwatch.core.record import Record
from prefixwatch.service.refusals import refusal, refusal_of
from prefixwatch.service.requests import json_reply, service_of
from prefixwatch.service.routes.ingest import in_turn
from prefixwatch.service.settings.general import General
from prefixwatch.store.errors import StoreError

T = TypeVar("T")

router = APIRouter(tags=["ingest"])

_ENCODINGS = {"application/x-protobuf": "as_protobuf", "application/json": "as_json"}
_SPANS = {"content": {media: {"schema": {"type": "object"}} for media in _ENCODINGS}}
_LOGS = {"content": {"application/json": {"schema": {"type": "array", "items": {}}}}}


@router.post("/v1/traces", openapi_extra={"requestBody": _SPANS})
async def add_spans(request: Request) -> Response:
    """OTLP/HTTP, in protobuf or JSON, gzipped or not. Spans that are no model calls are ignored."""
    # Imported here, since protobuf would slow every command's start.
    from prefixwatch.collector.otlp.calls import records_of

    media = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media not in _ENCODINGS:
        return refusal(415, f"the Content-Type must be {' or '.join(_ENCODINGS)}")
    if request.headers.get("content-encoding", "gzip").lower() not in ("gzip", "identity"):
        return refusal(415, "only gzip is understood: set the exporter's compression to gzip")
    encoding = import_module(f"prefixwatch.collector.otlp.{_ENCODINGS[media]}")
    try:
        receipt = await _take(
            request, "traces", lambda body: encoding.read_spans(decompress(body)), records_of
        )
    except (BadBatch, Overloaded, StoreError) as error:
        refused = refusal_of(error)
        retry = {name: value for name, value in refused.headers.items() if name == "retry-after"}
        return Response(encoding.write_refusal(str(error)), refused.status_code, retry, media)
    reasons = list(dict.fromkeys(rejection.error for rejection in receipt.rejected))
    reply = encoding.write_reply(len(receipt.rejected), "; ".join(reasons[:5]))
    return Response(reply, media_type=media)


@router.post("/v1/litellm", openapi_extra={"requestBody": _LOGS})
async def add_litellm_logs(request: Request) -> Response:
    """The endpoint for a LiteLLM proxy's `generic_api` callback, in any of its log formats."""
    from prefixwatch.collector.litellm import records_of

    return json_reply(await _take(request, "litellm", split_rows, records_of))


async def _take(
    request: Request,
    kind: str,
    split: Callable[[bytes], Iterable[T]],
    read: Callable[[T, Fingerprinter], list[Record]],
) -> Receipt:
    service, body = service_of(request), await request.body()
    fingerprinter = _fingerprinter(_hash_secret(request))
    rejected: list[Rejection] = []
    origins: list[int] = []

    def parse() -> "Future[Receipt]":
        records: list[Record] = []
        for index, item in enumerate(split(body)):
            if index >= MAX_ROWS:
                raise BatchTooLarge(f"a batch may hold at most {MAX_ROWS:,} spans")
            try:
                records += read(item, fingerprinter)
            except BadRow as error:
                rejected.append(Rejection(index, str(error)))
            origins.extend([index] * (len(records) - len(origins)))
        return service.intake.submit_records(records)

    try:
        receipt = await asyncio.wrap_future(await in_turn(parse))
    except BadBatch as error:
        service.intake.tally.add_rejected(kind, [f"the whole batch: {error}"], service.clock())
        raise
    service.intake.tally.add_rejected(kind, (row.error for row in rejected), service.clock())
    rejected += (Rejection(origins[row.index], row.error) for row in receipt.rejected)
    receipt.rejected = sorted(rejected, key=lambda row: row.index)
    return receipt


def _hash_secret(request: Request) -> str | None:
    """The key that a hook would use in the sender's place."""
    general = service_of(request).settings[General]
    token = request.headers.get("authorization", "").partition(" ")[2].strip()
    return token if token and not general.hash_key else general.fingerprint_secret()


_fingerprinter = lru_cache(maxsize=8)(Fingerprinter)
