"""What routes share: the service, the parameters that select calls, and JSON replies."""

from typing import Annotated, Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec
from fastapi import Depends, Query, Request, Response

from prefixwatch.analytics.selection import END_OF_TIME, BadQuestion, Selection
from prefixwatch.core.clock import parse_time
from prefixwatch.service.access.keyring import Keyring
from prefixwatch.service.parts import Service


def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _service(request: Request) -> Service:
    return service_of(request)


async def _keyring(request: Request) -> Keyring:
    keyring: Keyring = request.app.state.keyring
    return keyring


CurrentService = Annotated[Service, Depends(_service)]
CurrentKeyring = Annotated[Keyring, Depends(_keyring)]
Time = Annotated[str | None, Query(description="An ISO date or time, or an age such as `7d`.")]


async def _selection(
    service: CurrentService,
    since: Time = None,
    until: Time = None,
    template: str | None = None,
    model: str | None = None,
    provider: str | None = None,
    scope: str | None = None,
    source: str | None = None,
    conversation: str | None = None,
    task: str | None = None,
    tenant: str | None = None,
    tag: Annotated[list[str] | None, Query(description="`NAME=VALUE`")] = None,
    timezone: Annotated[str, Query(description="Such as `Europe/Paris`.")] = "UTC",
) -> Selection:
    named = {
        "template": template,
        "model": model,
        "provider": provider,
        "scope": scope,
        "source": source,
        "conversation": conversation,
        "task": task,
        "tenant": tenant,
    }
    labels = {name: value for name, value in named.items() if value is not None}
    for pair in tag or ():
        name, equals, value = pair.partition("=")
        if not (name and equals):
            raise BadQuestion(f"a tag is selected as NAME=VALUE, not {pair!r}")
        labels[f"tag:{name}"] = value
    try:
        zone = ZoneInfo(timezone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise BadQuestion(f"{timezone!r} is not a time zone such as Europe/Paris") from None
    try:
        first = parse_time(since, service.clock(), zone) if since else 0
        last = parse_time(until, service.clock(), zone) if until else END_OF_TIME
    except ValueError as error:
        raise BadQuestion(str(error)) from None
    if since and until and first > last:
        raise BadQuestion("`since` is later than `until`")
    return Selection(min(max(first, 0), END_OF_TIME), min(max(last, 0), END_OF_TIME), labels, zone)


def _pending_records(
    service: CurrentService,
    wait: Annotated[bool, Query(description="Wait until all stored records are analysed.")] = True,
) -> int:
    if wait:
        service.analyst.catch_up()
        return 0
    return service.analyst.pending_records()


Selected = Annotated[Selection, Depends(_selection)]
PendingRecords = Annotated[int, Depends(_pending_records)]


def json_reply(value: Any, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")
