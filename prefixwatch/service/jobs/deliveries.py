"""Empties the outbox."""

from apscheduler.schedulers.base import BaseScheduler

from prefixwatch.alerts.outbox import deliver_next
from prefixwatch.service.parts import Service
from prefixwatch.service.settings.alerts import Alerts


def schedule(scheduler: BaseScheduler, service: Service) -> None:
    # A job each, so that a channel that hangs delays no other. Slack takes one message a second.
    for name, channel in service.settings[Alerts].all_channels().items():
        arguments = (service.store.state, name, channel, service.clock)
        seconds = max(channel.pause, 0.5)
        scheduler.add_job(
            deliver_next, "interval", arguments, seconds=seconds, id=f"deliver/{name}"
        )
