"""What analysis derives from the facts. `prefixwatch rebuild` can recompute all of it.

Money is in picodollars, so that sums are exact. A label that is not set is ''.
"""

from sqlalchemy import Boolean, Column, Numeric, Table

from prefixwatch.store.tables import RECORDS, integers, strings

DIMENSIONS = ("template", "provider", "model", "scope", "source", "tags", "served_by", "fixes")
"""The labels that the rollups keep apart."""

COSTS = ("uncached_cost", "read_cost", "write_cost", "output_cost", "plain_cost")

verdicts = Table(
    "verdicts",
    RECORDS,
    *integers("time", "digest"),
    *strings(*DIMENSIONS, "conversation", "task", "tenant"),
    *integers("task_key", "uncached"),
    *integers("cache_read", nullable=True),
    *integers("cache_write", "output"),
    Column("priced", Boolean, nullable=False),
    *integers(*COSTS),
    Column("prefix_stable", Boolean),
    Column("static_stable", Boolean),
    *integers("unread_short", "unread_long", "unread_short_cost", "unread_long_cost"),
    *integers("short_ttl", "expires"),
    Column("estimated", Boolean, nullable=False),
    info={"key": ("time", "digest")},
)

hourly = Table(
    "hourly",
    RECORDS,
    *integers("time"),
    *strings(*DIMENSIONS),
    *integers("requests", "uncached", "cache_read", "cache_write", "output"),
    *integers("reported_input", "priced_requests", "priced_input"),
    *integers("compared", "prefix_stable", "static_stable"),
    *integers("wasted_writes", "wasted_write_tokens", "estimated_writes"),
    *(Column(name, Numeric(38, 0), nullable=False) for name in (*COSTS, "wasted_write_cost")),
    info={"key": ("time", *DIMENSIONS)},
)

task_hourly = Table(
    "task_hourly",
    RECORDS,
    *integers("time"),
    *strings(*DIMENSIONS),
    *integers("task_key", "requests", "priced_requests"),
    Column("cost", Numeric(38, 0), nullable=False),
    info={"key": ("time", *DIMENSIONS, "task_key")},
)
