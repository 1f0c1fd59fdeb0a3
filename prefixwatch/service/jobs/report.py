"""Sends each report once it is due."""

from apscheduler.schedulers.base import BaseScheduler

from prefixwatch.service.parts import Service
from prefixwatch.service.reporting import queue_due_reports
from prefixwatch.service.settings.alerts import Alerts


def schedule(scheduler: BaseScheduler, service: Service) -> None:
    # Asking again and again makes up for any outage. The first turn leaves pollers time to start.
    settings = service.settings[Alerts]
    if settings.channels_for_reports():
        seconds = 2 * settings.alert_interval
        scheduler.add_job(queue_due_reports, "interval", [service], seconds=seconds, id="report")
