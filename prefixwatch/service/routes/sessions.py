"""Signs a browser in and out."""

import re
from urllib.parse import parse_qsl

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from starlette.concurrency import run_in_threadpool

from prefixwatch.core.clock import SECOND
from prefixwatch.core.session import SESSION_COOKIE
from prefixwatch.service.access.keyring import SESSION_LENGTH
from prefixwatch.service.pages import page
from prefixwatch.service.requests import CurrentKeyring

router = APIRouter(tags=["open"], include_in_schema=False)

_OWN_PAGE = re.compile(r"/docs|/dashboard/.*")


@router.get("/sign-in")
def get_sign_in(next: str = "") -> Response:
    return page("sign_in", next=next)


@router.post("/sign-in")
async def sign_in(request: Request, keyring: CurrentKeyring) -> Response:
    form = dict(parse_qsl((await request.body()).decode("latin-1")))
    wanted = form.get("next", "")
    session = await run_in_threadpool(keyring.open_session, form.get("token", "").strip())
    if session is None:
        return page("sign_in", 401, next=wanted, failed=True)
    reply = RedirectResponse(wanted if _OWN_PAGE.fullmatch(wanted) else "/dashboard/", 303)
    # Behind a proxy that ends TLS, only the browser's Origin shows that it is in use.
    is_secure = request.headers.get("origin", request.url.scheme).startswith("https")
    reply.set_cookie(
        SESSION_COOKIE, session, SESSION_LENGTH // SECOND, secure=is_secure, httponly=True
    )
    return reply


@router.get("/sign-out")
def get_sign_out() -> Response:
    return page("sign_out")


@router.post("/sign-out")
def sign_out(request: Request, keyring: CurrentKeyring) -> Response:
    keyring.close_session(request.cookies.get(SESSION_COOKIE, ""))
    reply = RedirectResponse("/sign-in", 303)
    reply.delete_cookie(SESSION_COOKIE)
    return reply
