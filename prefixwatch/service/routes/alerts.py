"""Lists, replays, silences and tests alerts."""

from typing import Annotated

from fastapi import APIRouter, Body, HTTPException, Path, Query, Response
from msgspec.structs import replace

from prefixwatch.alerts.message import trial_message
from prefixwatch.alerts.outbox import channel_health, recent_deliveries, send_at_once
from prefixwatch.alerts.policy import RuleName
from prefixwatch.alerts.replay import replay
from prefixwatch.alerts.silences import active_silences, add_silence, end_silence
from prefixwatch.alerts.storage import alerts_within
from prefixwatch.alerts.wording import as_json
from prefixwatch.analytics.selection import BadQuestion
from prefixwatch.core.clock import DAY, parse_duration
from prefixwatch.core.record import MAX_NAME_LENGTH
from prefixwatch.service.requests import CurrentService, PendingRecords, Selected, json_reply
from prefixwatch.service.settings.alerts import NO_CHANNEL, Alerts

router = APIRouter()

_LONGEST_SILENCE = 366 * DAY

Limit = Annotated[int, Query(ge=1, le=10_000)]
Text = Annotated[
    str | None, Body(embed=True, min_length=1, max_length=MAX_NAME_LENGTH, pattern=r"^[^\x00]*$")
]


@router.get("/v1/alerts", tags=["read"])
def list_alerts(service: CurrentService, selection: Selected, limit: Limit = 1000) -> Response:
    """Firing alerts and then past ones, with the silences in force and each channel's health."""
    state, settings = service.store.state, service.settings[Alerts]
    silences, base = active_silences(state, service.clock()), settings.link_base(service.url)
    subject = selection.labels.get("template", selection.labels.get("source"))
    if subject and "\x00" in subject:
        raise BadQuestion("a name cannot hold a NUL character")
    alerts = [
        as_json(alert, base)
        | {"silenced": alert.ended is None and any(each.covers(alert) for each in silences)}
        for alert in alerts_within(state, selection.since, selection.until, subject, limit)
    ]
    return json_reply(
        {
            "alerts": alerts,
            "silences": [silence.as_json() for silence in silences],
            "channels": channel_health(state, settings.all_channels()),
        }
    )


@router.get("/v1/alerts/replay", tags=["read"])
def replay_alerts(service: CurrentService, selection: Selected, _: PendingRecords) -> Response:
    """What the rules would have raised on stored history, in order of time. Nothing is sent."""
    settings = service.settings[Alerts]
    alerts = replay(service.store.records, settings.policy(), selection, service.clock())
    changes = [replace(alert, ended=None, latest=None) for alert in alerts]
    changes += [alert for alert in alerts if alert.ended and not alert.lapsed]
    changes.sort(key=lambda alert: (alert.ended or alert.fired, alert.subject))
    base = settings.link_base(service.url)
    return json_reply({"alerts": [as_json(alert, base) for alert in changes]})


@router.get("/v1/alerts/deliveries", tags=["read"])
def list_deliveries(service: CurrentService, limit: Limit = 100) -> Response:
    """The outbox, newest first."""
    return json_reply({"deliveries": recent_deliveries(service.store.state, limit)})


@router.post("/v1/alerts/silences", status_code=201, tags=["admin"])
def create_silence(
    service: CurrentService,
    duration: Annotated[str, Body(max_length=20, examples=["2h"])],
    template: Text = None,
    rule: Annotated[RuleName | None, Body()] = None,
    reason: Text = None,
) -> Response:
    """Hold back messages for a `duration`: all, or those of a `template` pattern or a `rule`."""
    try:
        length = parse_duration(duration)
    except ValueError as error:
        raise BadQuestion(str(error)) from None
    if not 0 < length <= _LONGEST_SILENCE:
        raise BadQuestion("a silence lasts from a second to a year; `off` ends a rule for good")
    span = range(now := service.clock(), now + length)
    return json_reply(add_silence(service.store.state, template, rule, reason, span).as_json(), 201)


@router.delete("/v1/alerts/silences/{number}", status_code=204, tags=["admin"])
def delete_silence(service: CurrentService, number: Annotated[int, Path(ge=0, lt=2**31)]) -> None:
    """End a silence early."""
    if not end_silence(service.store.state, number, service.clock()):
        raise HTTPException(404, f"no silence {number} is in force")


@router.post("/v1/alerts/test", tags=["admin"])
def send_test(service: CurrentService, channel: Text = None) -> Response:
    """Send a test message to one `channel`, or to each, and say how that went."""
    settings = service.settings[Alerts]
    channels = settings.all_channels()
    if not channels:
        raise BadQuestion(NO_CHANNEL)
    if channel is not None and channel not in channels:
        raise BadQuestion(f"no channel is named {channel!r}: use {', '.join(channels)}")
    message = trial_message(settings.link_base(service.url), service.clock())
    results = [
        {
            "channel": name,
            "error": send_at_once(service.store.state, name, to, message, service.clock),
        }
        for name, to in channels.items()
        if channel in (None, name)
    ]
    return json_reply({"results": results})
