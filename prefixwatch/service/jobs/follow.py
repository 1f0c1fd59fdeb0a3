"""Imports what is new in the followed folders."""

import logging
from datetime import UTC, datetime

from apscheduler.schedulers.base import BaseScheduler

from prefixwatch.core.fingerprint import Fingerprinter
from prefixwatch.service.own_store import OwnStore
from prefixwatch.service.parts import Service
from prefixwatch.service.settings.following import Following
from prefixwatch.service.settings.general import General

log = logging.getLogger("prefixwatch")


def schedule(scheduler: BaseScheduler, service: Service) -> None:
    folders = service.settings[Following].follow
    if not folders:
        return
    from prefixwatch.collector.following import Follower

    for folder in folders:
        if not folder.exists():
            log.warning("%s does not exist. It will be followed once it does.", folder)
    follower = Follower(
        folders,
        OwnStore(service),
        Fingerprinter(service.settings[General].fingerprint_secret()),
        service.clock,
    )
    now = datetime.now(UTC)
    scheduler.add_job(follower.catch_up, "interval", seconds=3, next_run_time=now, id="follow")
