"""Alerts, silences and the outbox."""

import sqlalchemy as sa
from alembic import op

from prefixwatch.migrations.columns import FLAG, INTEGER, TEXT, optional, required

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "alert_states",
        *required(TEXT, "kind subject"),
        *required(sa.Text(), "state"),
        sa.UniqueConstraint("kind", "subject"),
    )
    op.create_table(
        "alerts",
        sa.Column("id", sa.Integer, primary_key=True),
        *required(TEXT, "subject rule"),
        *required(INTEGER, "fired judged"),
        *optional(INTEGER, "resolved announced"),
        *optional(TEXT, "incident"),
        *optional(sa.Double(), "latest"),
        *required(FLAG, "is_closed"),
        *required(sa.Text(), "details"),
    )
    op.create_index("alerts_open", "alerts", ["is_closed"])
    op.create_table(
        "silences",
        sa.Column("id", sa.Integer, primary_key=True),
        *optional(TEXT, "template rule reason"),
        *required(INTEGER, "since until"),
    )
    op.create_table(
        "deliveries",
        sa.Column("id", sa.Integer, primary_key=True),
        *required(TEXT, "key channel identity subject state"),
        *required(sa.Text(), "payload"),
        *required(INTEGER, "created due attempts"),
        *optional(INTEGER, "finished"),
        *optional(TEXT, "error"),
        sa.UniqueConstraint("key", "channel"),
    )
    op.create_index("deliveries_waiting", "deliveries", ["state", "channel"])
