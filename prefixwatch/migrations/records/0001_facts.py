"""Records, task outcomes and the arrivals that wait for analysis."""

import sqlalchemy as sa
from alembic import op

from prefixwatch.migrations.columns import FLAG, INTEGER, TEXT, optional, required

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "records",
        *required(INTEGER, "time digest"),
        *required(TEXT, "id model"),
        *required(INTEGER, "uncached"),
        *optional(INTEGER, "cache_read cache_write cache_write_long output"),
        *optional(TEXT, "provider template conversation task tenant scope source tags"),
        *optional(sa.Double(), "duration time_to_first_token"),
        *optional(TEXT, "tier geo response_id miss_reason fixes served_by flags"),
        *optional(sa.LargeBinary(), "fingerprint"),
        info={"key": ("time", "digest")},
    )
    op.create_table(
        "outcomes",
        *required(INTEGER, "time task_key"),
        *required(FLAG, "success"),
        *required(TEXT, "task"),
        info={"key": ("time", "task_key", "success")},
    )
    op.create_table(
        "arrivals",
        *required(INTEGER, "time id until records"),
        info={"key": ("time", "id"), "is_queue": True},
    )
