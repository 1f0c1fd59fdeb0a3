"""Judges the alert rules at an interval."""

from apscheduler.schedulers.base import BaseScheduler

from prefixwatch.alerts.evaluation import Evaluator
from prefixwatch.service.parts import Service
from prefixwatch.service.settings.alerts import Alerts


def evaluator_of(service: Service) -> Evaluator:
    settings = service.settings[Alerts]
    return Evaluator(
        service.store,
        settings.policy(),
        settings.all_channels(),
        settings.kinds(),
        settings.link_base(service.url),
        settings.timezone,
    )


def schedule(scheduler: BaseScheduler, service: Service) -> None:
    evaluator = evaluator_of(service)

    def judge() -> None:
        service.analyst.catch_up()
        evaluator.evaluate(service.clock())

    scheduler.add_job(judge, "interval", seconds=evaluator.policy.interval, id="alerts")
