"""Names the cause of an alert, from the findings since it began."""

from prefixwatch.alerts.policy import Limits
from prefixwatch.alerts.state import Alert, Diagnosis
from prefixwatch.store.database import Database


def diagnose(database: Database, alert: Alert, limits: Limits, now: int) -> None:
    alert.diagnosis = Diagnosis()
