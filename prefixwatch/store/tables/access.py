"""Who may use the service. A `digest` is the SHA-256 of a secret that is never stored."""

from sqlalchemy import Column, String, Table

from prefixwatch.store.tables import STATE, integers, strings

tokens = Table(
    "tokens",
    STATE,
    Column("name", String, primary_key=True),
    Column("digest", String, nullable=False, unique=True),
    *strings("scope"),
    *integers("created"),
)

sessions = Table(
    "sessions",
    STATE,
    Column("digest", String, primary_key=True),
    *strings("token_digest"),
    *integers("expires"),
)
