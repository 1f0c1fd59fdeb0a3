"""Detected templates, and the names that users give."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "template_patterns",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("template", sa.String, nullable=False),
        sa.Column("pattern", sa.Text, nullable=False),
    )
    op.create_table(
        "template_names",
        sa.Column("original", sa.String, primary_key=True),
        sa.Column("name", sa.String, nullable=False),
    )
