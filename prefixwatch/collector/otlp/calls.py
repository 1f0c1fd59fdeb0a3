"""From a span to the record of the call that it describes."""

import re
from contextlib import suppress
from functools import lru_cache

import msgspec
from xxhash import xxh3_128_hexdigest

from prefixwatch.collector.otlp.content import fingerprint_of
from prefixwatch.collector.otlp.counts import read_counts, reports_input
from prefixwatch.collector.otlp.span import Span
from prefixwatch.collector.rows import BadRow
from prefixwatch.core.clock import SECOND, to_datetime
from prefixwatch.core.exchange import with_usage
from prefixwatch.core.fingerprint import Fingerprinter
from prefixwatch.core.hosts import Endpoint, endpoint_of, maker_of, provider_named
from prefixwatch.core.record import BARE_SPAN, ROUGH_OUTPUT, SPAN, Record
from prefixwatch.core.usage import Json, price_tier

_NOT_CALLS = re.compile(r".*(agent|workflow|tool|embed|retriev|rerank|chain|guardrail)", re.I)
"""Spans of these kinds add up their children's counts, or are no prompts."""
_WORD = re.compile(r"[A-Za-z_.]{0,40}")
_ADDS_UP_STREAMS = "opentelemetry.instrumentation.anthropic"
"""It adds a stream's first output count to its last, though both are running totals."""
_TAG = "prefixwatch.tag."
_NOWHERE = endpoint_of("")


class _Answer(msgspec.Struct, gc=False):
    id: str | None = None
    usage: Json | None = None


_answer = msgspec.json.Decoder(_Answer)


def records_of(span: Span, fingerprinter: Fingerprinter) -> list[Record]:
    """None for a span that is not one call to a model. Raises BadRow."""
    if not reports_input(span.attributes) or _is_no_call(span):
        return []
    try:
        return _records(span, fingerprinter)
    except OverflowError:
        raise BadRow("the span's time is out of range") from None
    except ValueError as error:
        raise BadRow(str(error)) from None


def _is_no_call(span: Span) -> bool:
    kind = span.first("openinference.span.kind", "gen_ai.operation.name", "llm.request.type")
    return isinstance(kind, str) and _is_other_kind(kind[:64])


@lru_cache(maxsize=256)
def _is_other_kind(kind: str) -> bool:
    return bool(_NOT_CALLS.match(kind))


def _records(span: Span, fingerprinter: Fingerprinter) -> list[Record]:
    model = span.label("gen_ai.response.model", "llm.model_name", "gen_ai.request.model")
    if model is None:
        raise ValueError("the span has token counts but names no model")
    model = model.removeprefix("models/")
    endpoint = _endpoint(span)
    provider = _provider(span, endpoint, model)
    usage = read_counts(span.attributes, provider == "bedrock" or "claude" in model)
    usage.tier = price_tier(
        span.first(
            "anthropic.response.service_tier",
            "openai.response.service_tier",
            "gen_ai.openai.response.service_tier",
        )
    )
    response_id = span.label("gen_ai.response.id") or _id_in_output(span)
    service = span.resource.get("service.name")
    if not isinstance(service, str) or service.startswith("unknown_service"):
        service = None
    first_chunk = span.first("gen_ai.response.time_to_first_chunk")
    total = usage.uncached + (usage.cache_read or 0) + (usage.cache_write or 0)
    # Spans of one response share an id, and are merged if their times overlap.
    identity = f"{response_id} {total}" if response_id else span.id
    record = Record(
        id=xxh3_128_hexdigest(identity.encode()) if identity else None,
        time=to_datetime(span.start),
        provider=provider,
        model=model,
        uncached=0,
        template=span.label("prefixwatch.template") or service,
        conversation=span.label("prefixwatch.conversation", "gen_ai.conversation.id", "session.id"),
        task=span.label("prefixwatch.task"),
        tenant=span.label("prefixwatch.tenant"),
        scope=span.label("prefixwatch.scope") or _scope(span, endpoint),
        source=SPAN if response_id else BARE_SPAN + _WORD.findall(span.name)[0],
        tags=_tags(span, service),
        duration=max(span.end - span.start, 0) / SECOND,
        time_to_first_token=first_chunk if isinstance(first_chunk, float) else None,
        geo=endpoint.geo,
        response_id=response_id,
        flags=(ROUGH_OUTPUT,) if span.library == _ADDS_UP_STREAMS else None,
        fingerprint=fingerprint_of(span, model, usage, fingerprinter),
    )
    return with_usage(record, usage)


def _endpoint(span: Span) -> Endpoint:
    url = span.first("url.full", "gen_ai.openai.api_base")
    if not url and (host := span.first("server.address")):
        port = span.first("server.port")
        url = f"//{host}" if port in (None, 80, 443) else f"//{host}:{port}"
    with suppress(ValueError):
        return endpoint_of(url[:2000]) if isinstance(url, str) else _NOWHERE
    return _NOWHERE


def _scope(span: Span, endpoint: Endpoint) -> str | None:
    return "/".join(filter(None, (endpoint.host, span.label("anthropic.workspace.id")))) or None


def _provider(span: Span, endpoint: Endpoint, model: str) -> str | None:
    """Spans often name the SDK or the framework as their provider, so that is believed last."""
    named = provider_named(span.label("gen_ai.provider.name", "llm.provider", "gen_ai.system"))
    platform = named if named in ("azure", "bedrock", "vertex", "openrouter") else None
    return endpoint.provider or platform or maker_of(model) or endpoint.host or named


def _id_in_output(span: Span) -> str | None:
    """OpenInference has no attribute for the response id, but may hold the whole response."""
    output = span.attributes.get("output.value")
    if isinstance(output, str) and output.startswith("{"):
        with suppress(msgspec.DecodeError, RecursionError):
            answer = _answer.decode(output)
            return answer.id if answer.usage else None
    return None


def _tags(span: Span, service: str | None) -> dict[str, str] | None:
    tags = {"service": service, "release": span.label("service.version")}
    for attributes in (span.resource, span.attributes):
        # One search of the joined names is several times quicker than a test of each.
        if _TAG in "".join(attributes):
            names = (name for name in attributes if name.startswith(_TAG))
            tags |= {name.removeprefix(_TAG): str(attributes[name]) for name in names}
    return {name: value for name, value in tags.items() if value} or None
