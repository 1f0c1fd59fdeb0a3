"""The overview: five metrics, in total and by template."""

import httpx
import streamlit as st

from prefixwatch.core.display import money, number, percent
from prefixwatch.dashboard.access import viewer_headers

FIGURES = (
    ("Hit rate", "hit_rate", percent),
    ("Wasted writes", "wasted_write_cost", money),
    ("Prefix stability", "prefix_stability", percent),
    ("Effective $/1M", "effective_per_million", money),
    ("Cost per success", "cost_per_success", money),
)

st.set_page_config(page_title="Prefixwatch", layout="wide")
st.title("Prefixwatch")
try:
    reply = httpx.get(
        f"{st.secrets['api']}/v1/stats?wait=false",
        headers=viewer_headers(),
        trust_env=False,
        timeout=30,
    )
    stats = reply.raise_for_status().json()
except httpx.HTTPError:
    st.error("The Prefixwatch API is not answering.")
    st.stop()

for column, (label, name, show) in zip(st.columns(len(FIGURES)), FIGURES, strict=True):
    column.metric(label, show(stats["total"][name]))
st.dataframe(
    [
        {"Template": row["key"], "Requests": number(row["requests"])}
        | {label: show(row[name]) for label, name, show in FIGURES}
        for row in stats["rows"]
    ]
)
