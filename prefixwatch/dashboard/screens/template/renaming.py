"""Gives a template another name, and finds one that an old link names."""

import streamlit as st

from prefixwatch.dashboard import api
from prefixwatch.dashboard.actions import attempt, report
from prefixwatch.dashboard.view import set_params

PLACE = "template"


def draw_rename(name: str) -> None:
    key = f"name-of-{name}"

    def rename() -> None:
        new = st.session_state[key].strip()
        if new in ("", name):
            return
        st.session_state["rename"] = False
        body = {"template": name, "name": new}
        if attempt(PLACE, "POST", "/v1/templates/rename", body) is not None:
            api.await_analysis()
            set_params(template=new)
            report(PLACE, f"Renamed from {name}.")

    menu = st.popover("Rename", key="rename", on_change="rerun")
    with menu, st.form("renaming", border=False, width=320):
        st.text_input("New name", name, key=key)
        st.form_submit_button("Save", on_click=rename, type="primary")


def present_name(name: str) -> str | None:
    templates = api.get("/v1/templates")["templates"]
    found = (each["name"] for each in templates if name in each["includes"])
    return next((present for present in found if present != name), None)
