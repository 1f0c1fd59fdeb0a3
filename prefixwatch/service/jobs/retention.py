"""Deletes what is older than the retention period, if one is set."""

from datetime import UTC, datetime

from apscheduler.schedulers.base import BaseScheduler

from prefixwatch.core.clock import parse_duration
from prefixwatch.service.parts import Service
from prefixwatch.service.settings.retention import Retention
from prefixwatch.store.deletion import delete_before


def schedule(scheduler: BaseScheduler, service: Service) -> None:
    period = service.settings[Retention].retention
    if period is None:
        return

    def expire() -> None:
        with service.analyst.paused():
            delete_before(service.store.records, service.clock() - parse_duration(period))

    scheduler.add_job(expire, "interval", hours=1, next_run_time=datetime.now(UTC), id="retention")
