"""Creates, lists and revokes tokens."""

from typing import Annotated

from fastapi import APIRouter, Body, HTTPException, Path, Request, Response

from prefixwatch.service.access.keyring import OWNER, Scope
from prefixwatch.service.requests import CurrentKeyring, json_reply

router = APIRouter()

_NAME = r"^[A-Za-z0-9][A-Za-z0-9_.@-]{0,63}$"


@router.get("/v1/access", tags=["open"])
async def get_access(request: Request) -> Response:
    """The caller's `scope`, `null` for a stranger, and the name of the `token` that gives it."""
    grant = request.auth
    name = grant.name if grant and grant is not OWNER else None
    return json_reply({"scope": grant and grant.scope, "token": name})


@router.get("/v1/tokens", tags=["admin"])
def list_tokens(keyring: CurrentKeyring) -> Response:
    """The names and scopes of the tokens."""
    return json_reply({"tokens": keyring.listing()})


@router.post("/v1/tokens", status_code=201, tags=["admin"])
def create_token(
    keyring: CurrentKeyring,
    name: Annotated[str, Body(pattern=_NAME)],
    scope: Annotated[Scope, Body()],
) -> Response:
    """Make a token from a `name` and a `scope`. This reply is the only place that it appears."""
    return json_reply({"name": name, "scope": scope, "token": keyring.create(name, scope)}, 201)


@router.delete("/v1/tokens/{name}", status_code=204, tags=["admin"])
def revoke_token(keyring: CurrentKeyring, name: Annotated[str, Path(pattern=_NAME)]) -> None:
    """End a token, and the sessions that were opened with it."""
    if keyring.revoke(name):
        return
    if any(token["name"] == name for token in keyring.listing()):
        raise HTTPException(409, f"{name} is a setting: remove it and restart the service")
    raise HTTPException(404, f"no token is named {name}")
