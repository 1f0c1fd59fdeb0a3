"""Turns the errors that are not our own faults into replies that say what to do."""

import logging

from fastapi import Response
from fastapi.exceptions import RequestValidationError
from sqlalchemy.exc import DBAPIError, OperationalError
from starlette.requests import ClientDisconnect

from prefixwatch.analytics.selection import BadQuestion
from prefixwatch.collector.batch import BadBatch, BatchTooLarge
from prefixwatch.collector.intake import Overloaded
from prefixwatch.service.access.keyring import NameTaken
from prefixwatch.service.requests import json_reply
from prefixwatch.store.errors import StoreError

log = logging.getLogger("prefixwatch")

STATUSES: dict[type[Exception], int] = {
    BadQuestion: 400,
    BadBatch: 400,
    ClientDisconnect: 400,
    NameTaken: 409,
    BatchTooLarge: 413,
    RequestValidationError: 422,
    Overloaded: 429,
    StoreError: 503,
    OperationalError: 503,
}

_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "5"},
}


def refusal(status: int, detail: str) -> Response:
    # The detail may quote the request, which can hold text that UTF-8 cannot.
    reply = json_reply({"detail": detail.encode(errors="replace").decode()}, status)
    reply.headers.update(_HEADERS.get(status, {}))
    return reply


def refusal_of(error: Exception) -> Response:
    status = next((STATUSES[kind] for kind in type(error).__mro__ if kind in STATUSES), 503)
    detail = str(error)
    if isinstance(error, RequestValidationError):
        # FastAPI's own reply repeats the input, however large or private it is.
        problems = (f"`{'.'.join(map(str, e['loc']))}`: {e['msg']}" for e in error.errors()[:5])
        detail = "; ".join(problems)[:2000]
    elif isinstance(error, DBAPIError):
        log.error("The state database failed: %s", error.orig)
        detail = "the state database cannot be used: it is out of reach, or its disk is full"
    return refusal(status, detail)
