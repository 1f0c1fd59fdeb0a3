"""From one request and its response to records. The hooks and the importers both come here."""

from datetime import datetime
from typing import Any

import msgspec

from prefixwatch.core.fingerprint import Fingerprinter, pack
from prefixwatch.core.hosts import endpoint_of, maker_of
from prefixwatch.core.record import CLAMPED, PARTIAL, Record
from prefixwatch.core.usage import Json, Reply, Usage
from prefixwatch.core.wire import WireFormat, format_of
from prefixwatch.core.wire.framing import read_events


class Exchange(msgspec.Struct, kw_only=True):
    """A call as it went over the wire, with the user's labels."""

    time: datetime
    url: str
    request: Json | None = None
    response: Any = None
    """The body as text or bytes, or its parsed JSON."""
    response_b64: bytes | None = None
    id: str | None = None
    status: int = 200
    duration: float | None = None
    time_to_first_token: float | None = None
    provider: str | None = None
    source: str | None = None
    template: str | None = None
    conversation: str | None = None
    task: str | None = None
    tenant: str | None = None
    scope: str | None = None
    tags: dict[str, str] | None = None


def records_of(exchange: Exchange, fingerprinter: Fingerprinter) -> list[Record]:
    """The records of a call: none if it failed or reported no usage, and nearly always one.

    Raises ValueError if the URL is no known API, or the reply's counts are not numbers.
    """
    if exchange.status >= 300:
        return []
    endpoint = endpoint_of(exchange.url)
    request = exchange.request or {}
    wire = format_of(endpoint.path, request)
    if wire is None:
        raise ValueError("the url is not that of a known model API")
    reply = wire.read_reply(read_events(exchange.response_b64 or exchange.response))
    if reply is None:
        return []
    model = reply.model or request.get("model") or endpoint.model
    if not isinstance(model, str):
        raise ValueError("neither the request nor the response names a model")
    return records_from(exchange, reply, model, fingerprint_of(request, wire, fingerprinter))


def records_from(
    exchange: Exchange, reply: Reply, model: str, fingerprint: bytes | None = None
) -> list[Record]:
    """The records of a call whose reply has been read."""
    endpoint = endpoint_of(exchange.url)
    record = Record(
        id=exchange.id,
        time=exchange.time,
        provider=exchange.provider or endpoint.provider or maker_of(model) or endpoint.host,
        model=model,
        uncached=0,
        template=exchange.template,
        conversation=exchange.conversation,
        task=exchange.task,
        tenant=exchange.tenant,
        scope=exchange.scope or endpoint.host,
        source=exchange.source,
        tags=exchange.tags,
        duration=exchange.duration,
        time_to_first_token=exchange.time_to_first_token,
        geo=endpoint.geo,
        response_id=reply.response_id,
        miss_reason=reply.miss_reason,
        flags=(PARTIAL,) if reply.partial else None,
        fingerprint=fingerprint,
    )
    return with_usage(record, reply.usage)


def fingerprint_of(request: Json, wire: WireFormat, fingerprinter: Fingerprinter) -> bytes | None:
    """The packed fingerprint. A request of an unknown shape has none; its usage still counts."""
    try:
        prompt = wire.read_prompt(request)
        return pack(fingerprinter(prompt)) if prompt.blocks else None
    except (AttributeError, KeyError, TypeError, UnicodeError, RecursionError):
        return None


def with_usage(record: Record, usage: Usage) -> list[Record]:
    """Fill in a record's counts. Each other model that worked in the call gets its own record."""
    filled = msgspec.structs.replace(
        record,
        uncached=usage.uncached,
        cache_read=usage.cache_read,
        cache_write=usage.cache_write,
        cache_write_long=usage.cache_write_long,
        output=usage.output,
        tier=record.tier or usage.tier,
        geo=record.geo or usage.geo,
        flags=(*(record.flags or ()), CLAMPED) if usage.clamped else record.flags,
    )
    records = [filled]
    for model, share in usage.other_models.items():
        other = msgspec.structs.replace(
            filled,
            id=record.id and f"{record.id}/{model}",
            response_id=record.response_id and f"{record.response_id}/{model}",
            model=model,
            fingerprint=None,
        )
        records += with_usage(other, share)
    return records
