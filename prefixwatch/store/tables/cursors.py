"""Where each importer, poller and job got to."""

from sqlalchemy import Column, String, Table, Text

from prefixwatch.store.tables import STATE

cursors = Table(
    "cursors",
    STATE,
    Column("name", String, primary_key=True),
    Column("value", Text, nullable=False),
)
