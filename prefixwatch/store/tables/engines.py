"""The prefix-cache counters of self-hosted engines. These rows are only ever appended."""

from sqlalchemy import Table

from prefixwatch.store.tables import RECORDS, integers, strings

# The totals are the counters as they stood; `input` and `cache_read` are their growth.
engine_samples = Table(
    "engine_samples",
    RECORDS,
    *integers("time"),
    *strings("replica", "model", "engine"),
    *integers("started", "input_total", "cache_read_total", "input", "cache_read", "restarts"),
    info={"key": ("time", "replica", "model")},
)
