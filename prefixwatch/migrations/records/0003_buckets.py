"""The providers' buckets, what is derived from them, and the counters of self-hosted engines."""

from alembic import op

from prefixwatch.migrations.columns import INTEGER, MONEY, TEXT, required

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "buckets",
        *required(INTEGER, "time digest seen until"),
        *required(TEXT, "provider report reader lines"),
        info={"key": ("time", "digest", "seen")},
    )
    op.create_table(
        "bucket_verdicts",
        *required(INTEGER, "time digest until"),
        *required(TEXT, "template provider model scope source tags served_by fixes"),
        *required(TEXT, "conversation task tenant tier"),
        *required(INTEGER, "requests uncached cache_read cache_write output"),
        *required(INTEGER, "reported_input priced_requests priced_input"),
        *required(INTEGER, "polled_lines polled_requests polled_input uncounted_lines"),
        *required(MONEY, "uncached_cost read_cost write_cost output_cost plain_cost"),
        info={"key": ("time", "digest")},
    )
    op.create_table(
        "bills",
        *required(INTEGER, "time"),
        *required(TEXT, "provider"),
        *required(MONEY, "for_tokens for_other"),
        info={"key": ("time", "provider")},
    )
    op.create_table(
        "engine_samples",
        *required(INTEGER, "time"),
        *required(TEXT, "replica model engine"),
        *required(INTEGER, "started input_total cache_read_total input cache_read restarts"),
        info={"key": ("time", "replica", "model")},
    )
