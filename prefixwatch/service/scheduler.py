"""Runs the scheduled jobs, each on one replica."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

from apscheduler.schedulers.background import BackgroundScheduler
from sqlalchemy.exc import OperationalError

from prefixwatch.core.discovery import modules_of
from prefixwatch.service.parts import Service
from prefixwatch.store.errors import StoreError
from prefixwatch.store.leases import Leases

log = logging.getLogger("prefixwatch")

_ON_EVERY_REPLICA = {"follow"}
"""Jobs that work on the replica's own files."""


@contextmanager
def running_jobs(service: Service) -> Iterator[None]:
    # A job that is still busy at its next turn is normal, and not worth a warning.
    logging.getLogger("apscheduler").setLevel(logging.ERROR)
    defaults = {"coalesce": True, "misfire_grace_time": None}
    scheduler = BackgroundScheduler(timezone="UTC", job_defaults=defaults)
    for module in modules_of("prefixwatch.service.jobs"):
        module.schedule(scheduler, service)
    for job in scheduler.get_jobs():
        if job.id not in _ON_EVERY_REPLICA:
            job.modify(func=_if_held(service.store.leases, job.id, job.func))
    scheduler.start()
    try:
        yield
    finally:
        service.analyst.close()
        scheduler.shutdown()


def _if_held(leases: Leases, name: str, work: Callable[..., object]) -> Callable[..., None]:
    @wraps(work)
    def run(*arguments: Any, **options: Any) -> None:
        try:
            if leases.term(name) is not None:
                work(*arguments, **options)
        except (StoreError, OperationalError) as error:
            # The database may be out of this replica's reach alone.
            leases.release(name)
            reason = str(getattr(error, "orig", error)).partition("\n")[0]
            log.error("The %s job failed, and will be tried again: %s", name, reason)

    return run
