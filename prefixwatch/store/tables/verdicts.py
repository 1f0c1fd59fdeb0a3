"""What analysis derives from the facts. `prefixwatch rebuild` can recompute all of it.

Money is in picodollars, so that sums are exact. A label that is not set is ''.
"""

from sqlalchemy import Boolean, Column, Numeric, Table

from prefixwatch.store.tables import RECORDS, integers, strings

DIMENSIONS = ("template", "provider", "model", "scope", "source", "tags", "served_by", "fixes")
"""The labels that the rollups keep apart."""

COSTS = ("uncached_cost", "read_cost", "write_cost", "output_cost", "plain_cost")
_MODELLED_COSTS = ("lost_cost", "one_shot_cost", "input_premium", "input_discount")
_SPREAD = ("judged_input_squares", "judged_read_squares", "judged_products")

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
    Column("judged", Boolean, nullable=False),
    *strings("cause", "place"),
    *integers("lost_tokens", "lost_cost"),
    Column("opens", Boolean, nullable=False),
    Column("followed", Boolean, nullable=False),
    *integers("write_premium", "read_discount"),
    info={"key": ("time", "digest")},
)

# A row for each cause of a call's missed tokens.
misses = Table(
    "misses",
    RECORDS,
    *integers("time", "digest"),
    *strings(*DIMENSIONS, "conversation", "task", "tenant", "cause", "place"),
    *integers("lost_tokens", "lost_cost"),
    Column("priced", Boolean, nullable=False),
    Column("telling", Boolean, nullable=False),
    info={"key": ("time", "digest", "cause")},
)

miss_hourly = Table(
    "miss_hourly",
    RECORDS,
    *integers("time"),
    *strings(*DIMENSIONS, "cause", "place"),
    *integers("first_time", "last_time", "requests", "priced_requests", "telling", "lost_tokens"),
    Column("lost_cost", Numeric(38, 0), nullable=False),
    info={"key": ("time", *DIMENSIONS, "cause", "place")},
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
    *integers("judged_requests", "judged_input", "judged_read", "lost_tokens"),
    *integers("opening_writes", "one_shot_writes", "one_shot_tokens"),
    *integers("last_time", "first_one_shot"),
    *(
        Column(name, Numeric(38, 0), nullable=False)
        for name in (*COSTS, "wasted_write_cost", *_MODELLED_COSTS, *_SPREAD)
    ),
    info={"key": ("time", *DIMENSIONS)},
)

task_hourly = Table(
    "task_hourly",
    RECORDS,
    *integers("time"),
    *strings(*DIMENSIONS),
    *integers("task_key", "requests", "priced_requests", "cache_read", "reported_input"),
    Column("cost", Numeric(38, 0), nullable=False),
    info={"key": ("time", *DIMENSIONS, "task_key")},
)
