"""Lets the dashboard call the API with its viewer's rights. It has none of its own."""

import streamlit as st

from prefixwatch.core.session import SESSION_COOKIE


def viewer_headers() -> dict[str, str]:
    """Headers for each API call, and part of the key of any cache of the replies.

    Call it on the page's own thread.
    """
    authorization = st.context.headers.get("Authorization", "")
    if authorization.lower().startswith("bearer "):
        return {"Authorization": authorization}
    session = st.context.cookies.get(SESSION_COOKIE)
    return {"Authorization": f"Bearer {session}"} if session else {}
