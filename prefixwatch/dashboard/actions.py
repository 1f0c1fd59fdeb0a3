"""Changes that the viewer asks for, and what came of them."""

import streamlit as st

from prefixwatch.core.usage import Json
from prefixwatch.dashboard import api
from prefixwatch.dashboard.markup import note

NEEDS_ADMIN = "This takes a token with the admin scope."


def attempt(place: str, method: str, path: str, body: Json | None = None) -> Json | None:
    """For a widget's callback. A refusal gives `None`, and is shown by `draw_outcome(place)`."""
    try:
        return api.change(method, path, body)
    except api.ApiError as error:
        report(place, str(error), "problem")
        return None


def report(place: str, text: str, kind: str = "done") -> None:
    st.session_state.setdefault(f"outcome-{place}", []).append((text, kind))


def draw_outcome(place: str) -> None:
    for text, kind in st.session_state.pop(f"outcome-{place}", ()):
        note(text, kind)
