"""The same routes with no socket, so that a command behaves alike with and without a service."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import httpx
from anyio.from_thread import BlockingPortal, start_blocking_portal
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from prefixwatch.service.app import create_app
from prefixwatch.service.parts import Service


@contextmanager
def transport_to(service: Service) -> Iterator[httpx.BaseTransport]:
    with start_blocking_portal() as portal:
        yield _InProcess(portal, create_app(service))


class _InProcess(httpx.BaseTransport):
    def __init__(self, portal: BlockingPortal, app: ASGIApp) -> None:
        self._portal = portal
        self._app = app

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        file = request.extensions.get("file")
        transport = httpx.ASGITransport(self._app if file is None else _into(file, self._app))
        response = self._portal.call(transport.handle_async_request, request)
        body = self._portal.call(response.aread)
        return httpx.Response(response.status_code, headers=response.headers, content=body)


def _into(file: IO[bytes], app: ASGIApp) -> ASGIApp:
    """Send a successful reply's body straight to a file, since httpx would gather it in memory."""

    async def diverted(scope: Scope, receive: Receive, send: Send) -> None:
        status = 0

        async def divert(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            if status == 200:
                file.write(message.pop("body", b""))
            await send(message)

        await app(scope, receive, divert)

    return diverted
