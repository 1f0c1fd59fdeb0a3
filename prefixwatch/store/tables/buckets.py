"""What providers report by period, and what is derived from it. Money is in picodollars."""

from sqlalchemy import Column, Numeric, Table

from prefixwatch.store.tables import RECORDS, integers, strings
from prefixwatch.store.tables.verdicts import COSTS, DIMENSIONS

# Only ever appended: a revised bucket is a new row, and `seen` puts the revisions in order.
buckets = Table(
    "buckets",
    RECORDS,
    *integers("time", "digest", "seen", "until"),
    *strings("provider", "report", "reader", "lines"),
    info={"key": ("time", "digest", "seen")},
)

BUCKET_COUNTS = (
    *("requests", "uncached", "cache_read", "cache_write", "output"),
    *("reported_input", "priced_requests", "priced_input"),
    *("polled_lines", "polled_requests", "polled_input", "uncounted_lines"),
)

# A row for each line that counts. It has every label of a verdict, so any selection applies.
bucket_verdicts = Table(
    "bucket_verdicts",
    RECORDS,
    *integers("time", "digest", "until"),
    *strings(*DIMENSIONS, "conversation", "task", "tenant", "tier"),
    *integers(*BUCKET_COUNTS),
    *(Column(name, Numeric(38, 0), nullable=False) for name in COSTS),
    info={"key": ("time", "digest")},
)

# What each provider charged for a UTC day.
bills = Table(
    "bills",
    RECORDS,
    *integers("time"),
    *strings("provider"),
    *(Column(name, Numeric(38, 0), nullable=False) for name in ("for_tokens", "for_other")),
    info={"key": ("time", "provider")},
)
