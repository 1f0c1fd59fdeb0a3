"""Serves the report of any week or month, and sends it on request."""

import uuid
from datetime import tzinfo
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import HTMLResponse

from prefixwatch.alerts.outbox import deliver, recent_deliveries
from prefixwatch.alerts.report.figures import periods_with_usage, report_of
from prefixwatch.alerts.report.period import Length, period_named
from prefixwatch.analytics.selection import END_OF_TIME, BadQuestion
from prefixwatch.core.usage import Json
from prefixwatch.service.pages import PAGE_HEADERS
from prefixwatch.service.reporting import dashboard_link, queue_report
from prefixwatch.service.requests import CurrentService, PendingRecords, Selected, json_reply
from prefixwatch.service.settings.alerts import NO_CHANNEL, Alerts
from prefixwatch.service.settings.reports import Reports

router = APIRouter()


def _zone(service: CurrentService, selection: Selected, request: Request) -> tzinfo:
    is_given = "timezone" in request.query_params
    return selection.zone if is_given else service.settings[Alerts].timezone


Zone = Annotated[tzinfo, Depends(_zone)]


def _report(
    service: CurrentService,
    selection: Selected,
    zone: Zone,
    pending: PendingRecords,
    week: Annotated[str | None, Query(description="`2026-W37`, `last` or `this`.")] = None,
    month: Annotated[str | None, Query(description="`2026-09`, `last` or `this`.")] = None,
    split: Annotated[str | None, Query(description="A tag's name, such as `team`.")] = None,
) -> Json:
    if (week and month) or selection.since or selection.until != END_OF_TIME:
        raise BadQuestion("a report covers either one week or one month")
    now = service.clock()
    period = period_named("month" if month else "week", month or week or "last", now, zone)
    split = split or service.settings[Reports].report_split
    report = report_of(service.store, period, now, selection.labels, split)
    return report | {"pending_records": pending}


Report = Annotated[Json, Depends(_report)]


@router.get("/v1/report", tags=["read"])
def get_report(
    service: CurrentService,
    report: Report,
    format: Literal["json", "html", "markdown", "slack"] = "json",
) -> Response:
    """The cost report of a week or a month; by default, of the last full week."""
    from prefixwatch.alerts.report.formats import as_html, as_markdown, as_slack

    if format == "html":
        return HTMLResponse(as_html(report, dashboard_link(service)), headers=PAGE_HEADERS)
    if format == "markdown":
        return Response(as_markdown(report), media_type="text/markdown")
    return json_reply(as_slack(report, dashboard_link(service)) if format == "slack" else report)


@router.get("/v1/reports", tags=["read"])
def get_reports(service: CurrentService, zone: Zone, _: PendingRecords) -> Response:
    """The weeks and months since the oldest usage, newest first."""
    lengths: tuple[Length, ...] = ("week", "month")
    database, now = service.store.records, service.clock()
    return json_reply(
        {f"{each}s": periods_with_usage(database, each, zone, now) for each in lengths}
    )


@router.post("/v1/report/send", tags=["admin"])
def send_report(service: CurrentService, report: Report) -> Response:
    """Send a report now, beside any scheduled one. What a channel does not take stays queued."""
    channels = service.settings[Alerts].channels_for_reports()
    if not channels:
        raise BadQuestion(NO_CHANNEL)
    key = f"report/{report['period']['key']}/{uuid.uuid4().hex}"
    queue_report(service, key, report)
    deliver(service.store.state, channels, service.clock)
    return json_reply({"deliveries": recent_deliveries(service.store.state, len(channels), key)})
