"""Puts reports in the outbox."""

from prefixwatch.alerts.outbox import enqueue
from prefixwatch.alerts.report.due import unsent
from prefixwatch.alerts.report.figures import report_of
from prefixwatch.alerts.report.period import Length
from prefixwatch.alerts.report.schedule import parse_schedule
from prefixwatch.core.usage import Json
from prefixwatch.service.parts import Service
from prefixwatch.service.settings.alerts import Alerts
from prefixwatch.service.settings.reports import Reports


def queue_due_reports(service: Service) -> None:
    settings, now = service.settings[Reports], service.clock()
    schedule = parse_schedule(settings.report_schedule)
    if schedule is None:
        return
    lengths: list[Length] = ["week", "month"] if settings.report_monthly else ["week"]
    zone = service.settings[Alerts].timezone
    for length in lengths:
        for period in unsent(service.store.state, schedule, length, zone, now):
            service.analyst.catch_up()
            report = report_of(service.store, period, now, {}, settings.report_split)
            # The first silent period is news. Those after it are not.
            if report["has_usage"] or report["previous"]:
                queue_report(service, f"report/{period.key}", report)


def queue_report(service: Service, key: str, report: Json) -> None:
    from prefixwatch.alerts.report.formats import as_message

    message = as_message(report, dashboard_link(service))
    channels = service.settings[Alerts].channels_for_reports()
    with service.store.state.begin() as connection:
        enqueue(connection, key, message, channels, service.clock())


def dashboard_link(service: Service) -> str | None:
    base = service.settings[Alerts].link_base(service.url)
    return base and f"{base}/dashboard/"
