"""Alerts, silences and the outbox."""

from sqlalchemy import Boolean, Column, Double, Index, Integer, Table, Text, UniqueConstraint

from prefixwatch.store.tables import STATE, integers, strings

# Where each rule stands for each template or source, as JSON. See `alerts.state`.
alert_states = Table(
    "alert_states",
    STATE,
    *strings("kind", "subject"),
    Column("state", Text, nullable=False),
    UniqueConstraint("kind", "subject"),
)

# One row from a rule's firing to its recovery. `incident` is null until it is announced.
alerts = Table(
    "alerts",
    STATE,
    Column("id", Integer, primary_key=True),
    *strings("subject", "rule"),
    *integers("fired", "judged"),
    *integers("resolved", "announced", nullable=True),
    *strings("incident", nullable=True),
    Column("latest", Double),
    Column("is_closed", Boolean, nullable=False),
    Column("details", Text, nullable=False),
    Index("alerts_open", "is_closed"),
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
