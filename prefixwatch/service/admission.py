"""Bounds the memory that requests can take: each body, all bodies together, and their number."""

import asyncio
from collections.abc import Callable

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from prefixwatch.service.access.policy import Policy
from prefixwatch.service.refusals import refusal

MAX_REQUESTS = 2000
MAX_HELD_BYTES = 192 << 20
STALL_SECONDS = 60

_BUSY = "the service is busy: try again shortly"


class Admission:
    def __init__(self, app: ASGIApp, policy_of: Callable[[str, str], Policy]) -> None:
        self._app = app
        self._policy_of = policy_of
        self._requests = 0
        self._held_bytes = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # A busy service is still a healthy one, and must not be restarted by its probe.
        if scope["type"] != "http" or scope["path"] == "/healthz":
            return await self._app(scope, receive, send)
        limit = self._policy_of(scope["method"], scope["path"]).max_bytes
        declared = dict(scope["headers"]).get(b"content-length", b"")
        if declared.isdigit() and int(declared) > limit:
            return await refusal(413, _too_large(limit))(scope, receive, send)
        if self._requests >= MAX_REQUESTS:
            return await refusal(429, _BUSY)(scope, receive, send)
        size, is_whole = 0, False

        async def receive_within_limits() -> Message:
            nonlocal size, is_whole
            if is_whole:
                return await receive()
            message = await _unless_stalled(receive)
            is_whole = not message.get("more_body")
            added = len(message.get("body", b""))
            size += added
            self._held_bytes += added
            if size > limit:
                raise HTTPException(413, _too_large(limit))
            if added and self._held_bytes > MAX_HELD_BYTES:
                raise HTTPException(429, _BUSY, {"Retry-After": "1"})
            return message

        self._requests += 1
        try:
            return await self._app(scope, receive_within_limits, send)
        finally:
            self._requests -= 1
            self._held_bytes -= size


async def _unless_stalled(receive: Receive) -> Message:
    try:
        async with asyncio.timeout(STALL_SECONDS):
            return await receive()
    except TimeoutError:
        raise HTTPException(408, "the rest of the body never came") from None


def _too_large(limit: int) -> str:
    return f"the body may hold at most {limit >> 20} MiB: send smaller ones"
