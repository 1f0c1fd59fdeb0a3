"""Alerts, silences and the outbox."""

from sqlalchemy import Column, Index, Integer, Table, Text, UniqueConstraint

from prefixwatch.store.tables import STATE, integers, strings

# Where each rule stands for each template or source, as JSON. See `alerts.state`.
alert_states = Table(
    "alert_states",
    STATE,
    *strings("kind", "subject"),
    Column("state", Text, nullable=False),
    UniqueConstraint("kind", "subject"),
)

past_alerts = Table(
    "past_alerts",
    STATE,
    Column("id", Integer, primary_key=True),
    *strings("subject"),
    *integers("fired", "ended"),
    Column("alert", Text, nullable=False),
    Index("past_alerts_ended", "ended"),
)

silences = Table(
    "silences",
    STATE,
    Column("id", Integer, primary_key=True),
    *strings("template", "rule", "reason", nullable=True),
    *integers("since", "until"),
)

deliveries = Table(
    "deliveries",
    STATE,
    Column("id", Integer, primary_key=True),
    *strings("key", "channel", "identity", "subject", "state"),
    Column("payload", Text, nullable=False),
    *integers("created", "due", "attempts"),
    *integers("finished", nullable=True),
    *strings("error", nullable=True),
    UniqueConstraint("key", "channel"),
    Index("deliveries_waiting", "state", "channel"),
)
