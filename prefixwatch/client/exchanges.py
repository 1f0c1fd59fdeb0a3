"""Describes a finished call as an exchange, from which `core` makes records."""

import os
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import msgspec

from prefixwatch.client.labels import Labels, as_name
from prefixwatch.client.settings import ClientSettings
from prefixwatch.core.exchange import Exchange
from prefixwatch.core.hosts import endpoint_of
from prefixwatch.core.usage import Json

_decode = msgspec.json.Decoder(dict[str, Any]).decode
_encode = msgspec.json.Encoder(enc_hook=str).encode


def exchange_of(
    source: str,
    url: str,
    labels: Labels,
    start: float,
    first_chunk: float | None = None,
    end: float | None = None,
) -> Exchange:
    """The times are those of `time.time()`."""
    return Exchange(
        id=os.urandom(12).hex(),
        time=datetime.fromtimestamp(start, UTC),
        url=url,
        duration=end and max(0, round(end - start, 4)),
        time_to_first_token=first_chunk and max(0, round(first_chunk - start, 4)),
        source=source,
        template=labels.template,
        conversation=labels.conversation,
        task=labels.task,
        tenant=labels.tenant,
        tags=labels.tags,
    )


def scope_of(settings: ClientSettings, url: str, reply_headers: Mapping[str, str]) -> str | None:
    if settings.scope:
        return settings.scope
    account = reply_headers.get("anthropic-workspace-id") or reply_headers.get(
        "openai-organization"
    )
    return as_name(f"{endpoint_of(url).host}/{account}") if account else None


def snapshot(request: Any) -> bytes:
    """A request's JSON as bytes, which the app cannot change afterwards."""
    try:
        return request.encode() if isinstance(request, str) else _encode(request)
    except (ValueError, TypeError, RecursionError):
        return b""


def request_in(content: bytes | str) -> Json | None:
    """None for a body that cannot be read. Its usage counts all the same."""
    try:
        return _decode(content)
    except (ValueError, RecursionError):
        return None
