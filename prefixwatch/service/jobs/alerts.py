"""Judges the hit rates at an interval."""

from apscheduler.schedulers.base import BaseScheduler

from prefixwatch.alerts.hit_rate import Channels, announce_changes
from prefixwatch.service.parts import Service
from prefixwatch.service.settings.alerts import Alerts


def schedule(scheduler: BaseScheduler, service: Service) -> None:
    settings = service.settings[Alerts]
    urls = (settings.slack_url, settings.webhook_url)
    channels = Channels(*(url.get_secret_value() if url else None for url in urls))

    def judge() -> None:
        service.analyst.catch_up()
        announce_changes(service.store, channels, service.clock())

    scheduler.add_job(judge, "interval", seconds=settings.alert_interval, id="alerts")
