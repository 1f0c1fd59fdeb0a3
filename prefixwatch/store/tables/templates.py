"""Detected templates and the names that users give. A rebuild keeps both."""

from sqlalchemy import Column, String, Table, Text

from prefixwatch.store.tables import STATE

template_patterns = Table(
    "template_patterns",
    STATE,
    Column("id", String, primary_key=True),
    Column("template", String, nullable=False),
    Column("pattern", Text, nullable=False),
)

# `original` is a label or a detected name. Templates with one `name` are merged.
template_names = Table(
    "template_names",
    STATE,
    Column("original", String, primary_key=True),
    Column("name", String, nullable=False),
)
