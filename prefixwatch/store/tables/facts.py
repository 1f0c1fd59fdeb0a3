"""What senders reported. These rows are only ever appended."""

from sqlalchemy import Boolean, Column, Double, LargeBinary, Table

from prefixwatch.store.tables import RECORDS, integers, strings

# `digest` hashes the whole record, so only exact repeats share a key. Analysis merges copies.
records = Table(
    "records",
    RECORDS,
    *integers("time", "digest"),
    *strings("id", "model"),
    *integers("uncached"),
    *integers("cache_read", "cache_write", "cache_write_long", "output", nullable=True),
    *strings("provider", "template", "conversation", "task", "tenant", nullable=True),
    *strings("scope", "source", "tags", nullable=True),
    Column("duration", Double),
    Column("time_to_first_token", Double),
    *strings("tier", "geo", "response_id", "miss_reason", nullable=True),
    *strings("fixes", "served_by", "flags", nullable=True),
    Column("fingerprint", LargeBinary),
    info={"key": ("time", "digest")},
)

outcomes = Table(
    "outcomes",
    RECORDS,
    *integers("time", "task_key"),
    Column("success", Boolean, nullable=False),
    *strings("task"),
    info={"key": ("time", "task_key", "success")},
)

# The stretches of time, both ends included, that hold records which analysis has not seen.
arrivals = Table(
    "arrivals",
    RECORDS,
    *integers("time", "id", "until", "records"),
    info={"key": ("time", "id"), "is_queue": True},
)
