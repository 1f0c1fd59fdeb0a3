"""What a LiteLLM proxy logs about a call: its StandardLoggingPayload."""

from typing import Any

import msgspec

from prefixwatch.collector.rows import BadRow, Raw, decode
from prefixwatch.core.clock import SECOND, to_datetime
from prefixwatch.core.exchange import fingerprint_of, with_usage
from prefixwatch.core.fingerprint import Fingerprinter
from prefixwatch.core.hosts import endpoint_of, provider_named
from prefixwatch.core.record import PROXY, Record
from prefixwatch.core.usage import Json, dig, price_tier
from prefixwatch.core.wire import anthropic, chat, responses

_LABELS = ("template", "conversation", "task", "tenant", "scope")
_PROMPTED = ("completion", "messages", "responses", "generate_content", "pass_through")
"""Parts of the names of the call types that send a prompt to a model."""
_CUT = (b"redacted-by-litellm", b"litellm_truncated", b"truncated by litellm")


class _Metadata(msgspec.Struct, gc=False):
    usage_object: Json | None = None
    requester_metadata: Json | None = None
    requester_custom_headers: Json | None = None
    user_api_key_alias: str | None = None
    user_api_key_team_alias: str | None = None


class _Payload(msgspec.Struct, gc=False):
    start: float = msgspec.field(name="startTime")
    call_type: str
    end: float | None = msgspec.field(name="endTime", default=None)
    first_token: float | None = msgspec.field(name="completionStartTime", default=None)
    id: str | None = None
    litellm_call_id: str | None = None
    session_id: str | None = None
    status: str | None = None
    model: str = ""
    custom_llm_provider: str | None = None
    api_base: str | None = None
    stream: bool | None = None
    cache_hit: bool | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    metadata: _Metadata | None = None
    model_parameters: Json | None = None
    messages: msgspec.Raw = msgspec.Raw(b"null")
    response: Any = None


_payload = msgspec.json.Decoder(_Payload, strict=False)
_anything = msgspec.json.Decoder()


def records_of(raw: Raw, fingerprinter: Fingerprinter) -> list[Record]:
    """None for a call that failed or sent no prompt. Raises BadRow."""
    call = decode(_payload, raw)
    if call.status == "failure" or not any(kind in call.call_type for kind in _PROMPTED):
        return []
    try:
        return _records(call, fingerprinter)
    except OverflowError:
        raise BadRow("`startTime` is out of range") from None
    except ValueError as error:
        raise BadRow(str(error)) from None


def _records(call: _Payload, fingerprinter: Fingerprinter) -> list[Record]:
    metadata = call.metadata or _Metadata()
    totals = {"prompt_tokens": call.prompt_tokens, "completion_tokens": call.completion_tokens}
    reported = metadata.usage_object or dig(call.response, "usage")
    usage = (isinstance(reported, dict) and chat.read_usage(reported)) or chat.read_usage(totals)
    if not usage or not (usage.uncached or usage.cache_read or usage.cache_write):
        return []
    usage.tier = price_tier(dig(call.response, "service_tier"))
    endpoint = endpoint_of(call.api_base or "")
    labels = _labels(metadata)
    fingerprint = _fingerprint(call, fingerprinter)
    service = metadata.user_api_key_alias
    tags = {"service": service, "team": metadata.user_api_key_team_alias}
    waited = _since_start(call, call.first_token) if call.stream else None
    record = Record(
        id=call.litellm_call_id or call.id,
        time=to_datetime(round(call.start * SECOND)),
        provider=endpoint.provider or provider_named(call.custom_llm_provider),
        model=call.model.removeprefix(f"{call.custom_llm_provider}/"),
        uncached=0,
        template=labels.get("template") or (None if fingerprint else service),
        conversation=labels.get("conversation") or call.session_id or None,
        task=labels.get("task"),
        tenant=labels.get("tenant"),
        scope=labels.get("scope") or endpoint.host or None,
        source=PROXY,
        tags={name: value for name, value in tags.items() if value} or None,
        duration=_since_start(call, call.end),
        time_to_first_token=waited,
        geo=endpoint.geo,
        response_id=call.id,
        served_by="litellm" if call.cache_hit else None,
        fingerprint=fingerprint,
    )
    return with_usage(record, usage)


def _since_start(call: _Payload, moment: float | None) -> float | None:
    return round(max(moment - call.start, 0), 6) if moment else None


def _labels(metadata: _Metadata) -> dict[str, str]:
    headers = metadata.requester_custom_headers or {}
    headers = {name.lower(): value for name, value in headers.items()}
    given = {
        name: dig(metadata.requester_metadata, f"prefixwatch_{name}")
        or headers.get(f"x-prefixwatch-{name}")
        for name in _LABELS
    }
    return {name: str(value) for name, value in given.items() if value}


def _fingerprint(call: _Payload, fingerprinter: Fingerprinter) -> bytes | None:
    text = bytes(call.messages)
    if not text.startswith(b"[") or any(mark in text for mark in _CUT):
        return None
    try:
        messages = decode(_anything, text)
    except BadRow:
        return None
    request = {**(call.model_parameters or {}), "model": call.model}
    if "responses" in call.call_type:
        return fingerprint_of(request | {"input": messages}, responses.FORMAT, fingerprinter)
    wire = chat.FORMAT
    if "messages" in call.call_type:
        wire = anthropic.FORMAT
        if messages and dig(messages[0], "role") == "system":
            request["system"] = messages.pop(0).get("content")
    return fingerprint_of(request | {"messages": messages}, wire, fingerprinter)
