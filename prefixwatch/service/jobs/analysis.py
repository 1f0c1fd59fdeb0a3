"""Analyses new records in the background, so that readers seldom have to wait."""

from apscheduler.schedulers.base import BaseScheduler

from prefixwatch.service.parts import Service


def schedule(scheduler: BaseScheduler, service: Service) -> None:
    scheduler.add_job(service.analyst.catch_up, "interval", seconds=2, id="analysis")
