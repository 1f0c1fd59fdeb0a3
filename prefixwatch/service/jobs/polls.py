"""Polls the usage APIs whose admin keys are set, and scrapes the self-hosted engines."""

import time
from contextlib import suppress
from datetime import UTC, datetime

from apscheduler.schedulers.base import BaseScheduler

from prefixwatch.service.parts import Service
from prefixwatch.service.polling import UsagePoll, engine_client, polled_vendors, scrape_engines
from prefixwatch.service.settings.polls import Polls


class _Stopping(Exception):
    """The service is shutting down. The next start goes on from the cursor."""


def schedule(scheduler: BaseScheduler, service: Service) -> None:
    def pause(seconds: float) -> None:
        end = time.monotonic() + seconds
        while scheduler.running:
            if (left := end - time.monotonic()) <= 0:
                return
            time.sleep(min(left, 0.2))
        raise _Stopping

    def poll(usage: UsagePoll) -> None:
        with suppress(_Stopping):
            usage.run()

    settings, at_once = service.settings[Polls], {"next_run_time": datetime.now(UTC)}
    for vendor in polled_vendors(service.settings):
        usage, seconds = UsagePoll(service, vendor, pause), settings.usage_interval
        scheduler.add_job(
            poll, "interval", [usage], seconds=seconds, id=f"poll/{vendor.name}", **at_once
        )
    if settings.engines:
        arguments, seconds = (service, engine_client()), settings.engine_interval
        scheduler.add_job(
            scrape_engines, "interval", arguments, seconds=seconds, id="engines", **at_once
        )
