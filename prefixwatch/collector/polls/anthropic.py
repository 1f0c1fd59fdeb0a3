"""Anthropic's usage and cost reports."""

import re
from datetime import datetime
from decimal import Decimal

import msgspec

from prefixwatch.collector.polls.vendor import Query, Vendor
from prefixwatch.collector.rows import convert, in_dollars
from prefixwatch.core.bucket import Bucket, Line, Report, Total
from prefixwatch.core.clock import to_datetime
from prefixwatch.core.usage import Json, price_tier

# The API spells the long window "200k-1M", and the Console "200k - 1M" or "> 200k".
_LONG_WINDOW = re.compile(r">\s*(\d{1,4})k|(\d{1,4})k\s*\S\s*\d", re.IGNORECASE)


class _Writes(msgspec.Struct):
    ephemeral_5m_input_tokens: Total = 0
    ephemeral_1h_input_tokens: Total = 0


class _Usage(msgspec.Struct):
    uncached_input_tokens: Total
    output_tokens: Total
    cache_read_input_tokens: Total | None = None
    cache_creation: _Writes | None = None
    requests: Total | None = None
    model: str | None = None
    api_key_id: str | None = None
    workspace_id: str | None = None
    service_tier: str | None = None
    speed: str | None = None
    context_window: str | None = None
    inference_geo: str | None = None


class _Cost(msgspec.Struct):
    amount: Decimal
    """In cents."""
    currency: str | None = None
    cost_type: str | None = None
    workspace_id: str | None = None


class _Period(msgspec.Struct):
    starting_at: datetime
    ending_at: datetime
    results: list[Json]


def read_bucket(report: Report, given: Json) -> Bucket:
    period = convert(given, _Period)
    lines = list(map(usage_line if report == "usage" else _cost_line, period.results))
    start, end = period.starting_at, period.ending_at
    return Bucket(provider="anthropic", report=report, start=start, end=end, lines=lines)


def usage_line(result: Json) -> Line:
    usage = convert(result, _Usage)
    writes = usage.cache_creation or _Writes()
    window = _LONG_WINDOW.search(usage.context_window or "")
    return Line(
        model=usage.model,
        api_key=usage.api_key_id,
        workspace=usage.workspace_id,
        tier=price_tier(usage.speed) or price_tier(usage.service_tier),
        geo="us" if (usage.inference_geo or "").lower() == "us" else None,
        longer_than=int(window[1] or window[2]) * 1000 if window else 0,
        requests=usage.requests,
        uncached=usage.uncached_input_tokens,
        cache_read=usage.cache_read_input_tokens,
        cache_write=writes.ephemeral_5m_input_tokens + writes.ephemeral_1h_input_tokens,
        cache_write_long=writes.ephemeral_1h_input_tokens,
        output=usage.output_tokens,
    )


def _cost_line(result: Json) -> Line:
    cost = convert(result, _Cost)
    return Line(
        workspace=cost.workspace_id,
        for_tokens=cost.cost_type in (None, "tokens"),
        billed=in_dollars(cost.amount, cost.currency) / 100,
    )


def _hourly(*group_by: str) -> dict[str, object]:
    """The API refuses more than five groupings."""
    groups = ["model", "api_key_id", "workspace_id", *group_by]
    return {"bucket_width": "1h", "limit": 168, "group_by[]": groups}


_USAGE = "/v1/organizations/usage_report/messages"

VENDOR = Vendor(
    name="anthropic",
    title="Anthropic",
    key_variable="ANTHROPIC_ADMIN_KEY",
    credentials=lambda key: {"x-api-key": key, "anthropic-version": "2023-06-01"},
    starting=lambda time: {"starting_at": to_datetime(time).strftime("%Y-%m-%dT%H:%M:%SZ")},
    queries={
        "usage": Query(_USAGE, _hourly("service_tier", "context_window")),
        "cost": Query(
            "/v1/organizations/cost_report",
            {"bucket_width": "1d", "limit": 31, "group_by[]": ["workspace_id", "description"]},
        ),
    },
    read_bucket=read_bucket,
    premiums={
        "geo": Query(_USAGE, _hourly("service_tier", "inference_geo") | {"inference_geos[]": "us"}),
        "tier": Query(
            _USAGE,
            _hourly("inference_geo", "speed") | {"speeds[]": "fast"},
            {"anthropic-beta": "fast-mode-2026-02-01"},
        ),
    },
)
