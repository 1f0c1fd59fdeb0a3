"""Mounts the Streamlit dashboard on the API's port."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from importlib.resources import files
from typing import TYPE_CHECKING

from fastapi import FastAPI
from fastapi.responses import RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from prefixwatch.dashboard.theme import THEME

if TYPE_CHECKING:
    from streamlit import App

_OPTIONS = {
    "browser.gatherUsageStats": False,
    "client.showErrorLinks": False,
    "client.toolbarMode": "viewer",
    "runner.magicEnabled": False,
    # A full collection after each page would stall ingest, which shares the process.
    "runner.postScriptGC": False,
    "server.fileWatcherType": "none",
    "server.headless": True,
}


def mount_dashboard(app: FastAPI, api_url: str) -> None:
    dashboard = _Dashboard(api_url)
    app.router.lifespan_context = dashboard.lifespan
    app.mount("/dashboard", dashboard)
    app.add_route("/", lambda _: RedirectResponse("/dashboard/"), include_in_schema=False)


class _Dashboard:
    """Loads Streamlit at the first visit, so a service that nobody looks at never carries it."""

    def __init__(self, api_url: str) -> None:
        self._api_url = api_url
        self._app: ASGIApp | None = None
        self._starting = asyncio.Lock()
        self._running = AsyncExitStack()

    @asynccontextmanager
    async def lifespan(self, _: FastAPI) -> AsyncIterator[None]:
        async with self._running:
            yield

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with self._starting:
            if self._app is None:
                app = await asyncio.to_thread(self._load)
                await self._running.enter_async_context(app.lifespan()(app))
                self._app = app
        await self._app(scope, receive, send)

    def _load(self) -> "App":
        import streamlit as st
        from streamlit.logger import set_log_level

        for name, value in (_OPTIONS | THEME).items():
            st.config.set_option(name, value)
        # Streamlit takes over uvicorn's loggers, and would have them log every request.
        set_log_level("warning")
        script = files("prefixwatch.dashboard") / "main.py"
        return st.App(str(script), secrets={"api": self._api_url})
