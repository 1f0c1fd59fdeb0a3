"""Alerts, silences and the outbox."""

import sqlalchemy as sa
from alembic import op

from prefixwatch.migrations.columns import INTEGER, TEXT, optional, required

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
        "past_alerts",
        sa.Column("id", sa.Integer, primary_key=True),
        *required(TEXT, "subject"),
        *required(INTEGER, "fired ended"),
        *required(sa.Text(), "alert"),
    )
    op.create_index("past_alerts_ended", "past_alerts", ["ended"])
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
