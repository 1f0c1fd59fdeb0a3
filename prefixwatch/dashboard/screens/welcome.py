"""Stands in for a page until there is a record: how to send the first one."""

import json
from urllib.parse import urlsplit

import streamlit as st

from prefixwatch.core.clock import to_datetime
from prefixwatch.core.display import plural
from prefixwatch.dashboard.markup import card, draw, note
from prefixwatch.dashboard.view import View

_WATCH = """import anthropic, prefixwatch

client = prefixwatch.watch(anthropic.Anthropic())
with prefixwatch.template("support"):
    client.messages.create(...)"""


def draw_welcome(view: View) -> None:
    draw(
        "heading",
        title="Send the first record",
        caption="Any of these will do. This page fills in as soon as a call arrives.",
    )
    if pending := view.choices["pending_records"]:
        note(f"Analysing the first {plural(pending, 'record')}.", "done")
    address = urlsplit(st.context.url or st.secrets["api"])
    url, needs_token = f"{address.scheme}://{address.netloc}", bool(view.access["token"])
    settings = f"export PREFIXWATCH_URL={url}" + "\nexport PREFIXWATCH_TOKEN=..." * needs_token
    left, right = st.columns(2)
    with left, card("Watch a client", "For the Anthropic, OpenAI, Gemini and Bedrock SDKs."):
        st.code(settings, "bash")
        st.code(_WATCH, "python")
    with right, card("Post a record", "From any language."):
        st.code(_curl(url, view.now, needs_token), "bash")
    left, right = st.columns(2)
    with left, card("Import what you have", "Transcripts, logs and usage exports."):
        st.code("prefixwatch import ~/.claude/projects", "bash")
    with right, card("Look around first", "Two simulated weeks, with no key or network."):
        st.code("prefixwatch demo --port 8641", "bash")


def _curl(url: str, now: int, needs_token: bool) -> str:
    record = {
        "time": f"{to_datetime(now):%Y-%m-%dT%H}:00:00Z",
        "model": "claude-sonnet-4-6",
        "template": "support",
        "uncached": 12,
        "cache_read": 20480,
    }
    token = ' \\\n  -H "Authorization: Bearer $PREFIXWATCH_TOKEN"' * needs_token
    return f"curl {url}/v1/usage{token} -d '[{json.dumps(record, indent=2)}]'"
