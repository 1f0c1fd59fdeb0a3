"""Builds the HTTP API."""

from importlib.metadata import version

from fastapi import FastAPI, Request, Response

from prefixwatch.core.discovery import modules_of
from prefixwatch.service.access.guard import Guard
from prefixwatch.service.access.keyring import Keyring
from prefixwatch.service.access.policy import policies
from prefixwatch.service.admission import Admission
from prefixwatch.service.parts import Service
from prefixwatch.service.refusals import STATUSES, refusal_of
from prefixwatch.service.settings.access import Access


def create_app(
    service: Service, *, needs_tokens: bool = False, owner_token: str | None = None
) -> FastAPI:
    """Without tokens it answers only to loopback names. `owner_token` has every right."""
    # The built-in docs pages run scripts from a CDN, which would share the dashboard's session.
    app = FastAPI(title="Prefixwatch", version=version("prefixwatch"), openapi_url=None)
    keyring = Keyring(service.store.state, service.settings[Access], service.clock, owner_token)
    app.state.service = service
    app.state.keyring = keyring
    for module in modules_of("prefixwatch.service.routes"):
        app.include_router(module.router)
    for kind in STATUSES:
        app.add_exception_handler(kind, _refuse)
    policy_of = policies(app.routes)
    app.add_middleware(Admission, policy_of)
    app.add_middleware(Guard, keyring, policy_of, needs_tokens)
    return app


async def _refuse(_: Request, error: Exception) -> Response:
    return refusal_of(error)
