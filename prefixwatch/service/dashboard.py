"""Mounts the Streamlit dashboard on the API's port."""

from importlib.resources import files

from fastapi import FastAPI
from fastapi.responses import RedirectResponse

_OPTIONS = {
    "browser.gatherUsageStats": False,
    "client.toolbarMode": "viewer",
    "server.fileWatcherType": "none",
    "server.headless": True,
}


def mount_dashboard(app: FastAPI, api_url: str) -> None:
    import streamlit as st

    for name, value in _OPTIONS.items():
        st.config.set_option(name, value)
    dashboard = st.App(str(files("prefixwatch.dashboard") / "main.py"), secrets={"api": api_url})
    app.router.lifespan_context = dashboard.lifespan()
    app.mount("/dashboard", dashboard)
    app.add_route("/", lambda _: RedirectResponse("/dashboard/"), include_in_schema=False)
