"""Builds OTLP spans in JSON."""

from itertools import count

from tests.support.records import MODEL, at

_ids = count(1)


def attributes(values):
    kinds = {str: "stringValue", int: "intValue", float: "doubleValue", bool: "boolValue"}
    return [
        {"key": key, "value": {kinds[type(value)]: str(value) if type(value) is int else value}}
        for key, value in values.items()
        if value is not None
    ]


def span(seconds=0, values=(), *, name="chat", lasts=2, reply=None):
    """A call with 100 uncached tokens, 2,000 read and 7 of output."""
    given = {
        "gen_ai.request.model": MODEL,
        "gen_ai.response.id": reply,
        "gen_ai.usage.input_tokens": 2100,
        "gen_ai.usage.cache_read.input_tokens": 2000,
        "gen_ai.usage.output_tokens": 7,
    }
    return {
        "traceId": f"{next(_ids):032x}",
        "spanId": f"{next(_ids):016x}",
        "name": name,
        "startTimeUnixNano": str(at(seconds) * 1000),
        "endTimeUnixNano": str(at(seconds + lasts) * 1000),
        "attributes": attributes(given | dict(values)),
    }


def export(*spans, service="shop"):
    resource = {"attributes": attributes({"service.name": service})}
    return {"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": list(spans)}]}]}


def send_spans(api, *spans, **options):
    return api.post("/v1/traces", export(*spans, **options))
