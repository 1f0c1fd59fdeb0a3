"""Checks every request and WebSocket before a route or the dashboard sees it."""

from collections.abc import Callable
from urllib.parse import urlencode

from sqlalchemy.exc import DBAPIError
from starlette.datastructures import MutableHeaders
from starlette.requests import cookie_parser
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from prefixwatch.core.session import SESSION_COOKIE
from prefixwatch.service.access.browsers import (
    Headers,
    is_addressed_to_loopback,
    is_from_another_site,
)
from prefixwatch.service.access.keyring import OWNER, Grant, Keyring
from prefixwatch.service.access.policy import Policy
from prefixwatch.service.refusals import refusal, refusal_of

_NOT_LOOPBACK = (
    "without tokens the service answers only to localhost: to reach it by another name or"
    " through a proxy, start it with PREFIXWATCH_REQUIRE_TOKENS=true"
)
_NO_TOKEN = "a token is needed: set PREFIXWATCH_TOKEN, or send `Authorization: Bearer TOKEN`"


class Guard:
    """Plain ASGI, since FastAPI's HTTP middleware lets WebSockets by."""

    def __init__(
        self,
        app: ASGIApp,
        keyring: Keyring,
        policy_of: Callable[[str, str], Policy],
        needs_tokens: bool,
    ) -> None:
        self._app = app
        self._keyring = keyring
        self._policy_of = policy_of
        self._needs_tokens = needs_tokens

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        policy = self._policy_of(scope.get("method", "GET"), scope["path"])
        try:
            refused = await self._check(scope, policy)
        except DBAPIError as error:
            refused = refusal_of(error)
        if refused is None:
            return await self._app(scope, receive, _unframed(send) if policy.is_page else send)
        if scope["type"] == "websocket":
            return await send({"type": "websocket.close", "code": 1008})
        return await refused(scope, receive, send)

    async def _check(self, scope: Scope, policy: Policy) -> Response | None:
        """Leaves the caller's rights in `scope["auth"]`."""
        headers = dict(scope["headers"])
        if is_from_another_site(headers):
            return refusal(403, "requests from other web sites are not accepted")
        if not self._needs_tokens:
            scope["auth"] = OWNER
            return None if is_addressed_to_loopback(headers) else refusal(403, _NOT_LOOPBACK)
        secret = _secret_in(headers)
        grant: Grant | None = await self._keyring.grant_of(secret) if secret else None
        scope["auth"] = grant
        if policy.need == "open" or (grant and grant.allows(policy.need)):
            return None
        if grant:
            return refusal(403, f"this needs the {policy.need} scope; the token has {grant.scope}")
        if policy.is_page and b"text/html" in headers.get(b"accept", b""):
            query = scope["query_string"].decode("latin-1")
            wanted = f"{scope['path']}?{query}" if query else scope["path"]
            return RedirectResponse(f"/sign-in?{urlencode({'next': wanted})}", 303)
        return refusal(401, "the token is not known, or was revoked" if secret else _NO_TOKEN)


def _secret_in(headers: Headers) -> str | None:
    scheme, _, token = headers.get(b"authorization", b"").decode("latin-1").partition(" ")
    if scheme.lower() == "bearer":
        return token.strip()
    return cookie_parser(headers.get(b"cookie", b"").decode("latin-1")).get(SESSION_COOKIE)


def _unframed(send: Send) -> Send:
    """Keep other sites from showing a page inside their own and steering clicks onto it."""

    async def send_with_header(message: Message) -> None:
        if message["type"] == "http.response.start":
            MutableHeaders(scope=message)["X-Frame-Options"] = "SAMEORIGIN"
        await send(message)

    return send_with_header
