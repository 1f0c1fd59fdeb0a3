"""Calls the HTTP API with the viewer's rights."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import httpx
import streamlit as st

from prefixwatch.core.usage import Json
from prefixwatch.dashboard.access import viewer_headers

_FRESH_SECONDS, _PATIENCE_SECONDS = 10, 30


class ApiError(Exception):
    """The message is a sentence for the viewer."""

    def __init__(self, sentence: str, status: int | None = None) -> None:
        super().__init__(sentence)
        self.status = status


def get(path: str, **params: Any) -> Json:
    answer: Json = _cached(st.secrets["api"] + path, viewer_headers(), params)
    return answer


def document(path: str, **params: Any) -> str:
    text: str = _cached(st.secrets["api"] + path, viewer_headers(), params, as_text=True)
    return text


def later(path: str, **params: Any) -> Callable[[], bytes]:
    """For a download, which Streamlit fetches on another thread when it is asked for."""
    url, headers = st.secrets["api"] + path, viewer_headers()
    return lambda: _get(url, headers, params).content


def change(method: str, path: str, body: Json | None = None) -> Json:
    reply = _call(method, st.secrets["api"] + path, headers=viewer_headers(), json=body)
    forget()
    return reply.json() if reply.content else {}


def await_analysis() -> None:
    """After a change that has calls analysed again. If that is slow, pages say what is pending."""
    url = st.secrets["api"] + "/v1/choices"
    with suppress(ApiError):
        _call("GET", url, headers=viewer_headers(), timeout=_PATIENCE_SECONDS)
    forget()


def forget() -> None:
    _cached.clear()


@st.cache_data(ttl=_FRESH_SECONDS, max_entries=100, show_spinner=False)
def _cached(url: str, headers: dict[str, str], params: Json, as_text: bool = False) -> Any:
    reply = _get(url, headers, params)
    return reply.text if as_text else reply.json()


def _get(url: str, headers: dict[str, str], params: Json) -> httpx.Response:
    given = {name: value for name, value in params.items() if value is not None}
    return _call("GET", url, headers=headers, params=given | {"wait": "false"})


def _call(method: str, url: str, **options: Any) -> httpx.Response:
    try:
        reply = _client().request(method, url, **options)
    except httpx.InvalidURL:
        raise ApiError("This link is too long to follow.", 400) from None
    except httpx.HTTPError:
        raise ApiError("The Prefixwatch API is not answering.") from None
    if reply.is_success:
        return reply
    if reply.status_code == 401:
        raise ApiError("Your session has ended.", 401)
    if reply.headers.get("content-type") != "application/json":
        raise ApiError("The Prefixwatch API failed to answer; its log says why.")
    detail = str(reply.json().get("detail", reply.reason_phrase)).replace("`", "")
    raise ApiError(f"The Prefixwatch API says: {detail.rstrip('.')}.", reply.status_code)


@cache
def _client() -> httpx.Client:
    return httpx.Client(trust_env=False, timeout=60)
