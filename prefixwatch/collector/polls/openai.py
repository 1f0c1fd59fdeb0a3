"""OpenAI's completions usage and costs."""

import re
from datetime import datetime
from decimal import Decimal

import msgspec

from prefixwatch.collector.polls.vendor import Query, Vendor
from prefixwatch.collector.rows import BadRow, convert, in_dollars
from prefixwatch.core.bucket import Bucket, Line, Report, Total
from prefixwatch.core.clock import SECOND
from prefixwatch.core.usage import Json, from_total, price_tier

_COMPLETIONS = "organization.usage.completions.result"

# A line item reads "gpt-6.3-astra, input_tokens". These have usage reports of their own.
_OTHER_CHARGE = re.compile(
    r"embedding|moderation|whisper|tts|dall-e|sora|training|search tool|file search|web search"
    r"|interpreter|container|storage|vector",
    re.IGNORECASE,
)


class _Usage(msgspec.Struct):
    input_tokens: Total
    """Includes cache reads and writes."""
    object: str = _COMPLETIONS
    output_tokens: Total = 0
    num_model_requests: Total | None = None
    input_cached_tokens: Total | None = None
    input_cache_write_tokens: Total | None = None
    input_cache_write_30m_tokens: Total | None = None
    input_cache_write_12h_tokens: Total | None = None
    model: str | None = None
    api_key_id: str | None = None
    project_id: str | None = None
    batch: bool | None = None
    service_tier: str | None = None


class _Amount(msgspec.Struct):
    value: Decimal | None = None
    currency: str | None = None


class _Cost(msgspec.Struct):
    amount: _Amount | None = None
    line_item: str | None = None
    project_id: str | None = None


class _Period(msgspec.Struct):
    start_time: datetime
    end_time: datetime
    results: list[Json]


def read_bucket(report: Report, given: Json) -> Bucket:
    period = convert(given, _Period)
    lines = list(map(usage_line if report == "usage" else cost_line, period.results))
    start, end = period.start_time, period.end_time
    return Bucket(provider="openai", report=report, start=start, end=end, lines=lines)


def usage_line(result: Json) -> Line:
    usage = convert(result, _Usage)
    if usage.object != _COMPLETIONS:
        raise BadRow("only the usage of completions has a prompt cache")
    long = usage.input_cache_write_12h_tokens or 0
    write = usage.input_cache_write_tokens or (usage.input_cache_write_30m_tokens or 0) + long
    split = from_total(usage.input_tokens, usage.input_cached_tokens, write, long, None)
    return Line(
        model=usage.model,
        api_key=usage.api_key_id,
        workspace=usage.project_id,
        tier="batch" if usage.batch else price_tier(usage.service_tier),
        requests=usage.num_model_requests,
        uncached=split.uncached,
        cache_read=split.cache_read,
        cache_write=split.cache_write or 0,
        cache_write_long=split.cache_write_long or 0,
        output=usage.output_tokens,
    )


def cost_line(result: Json) -> Line:
    cost = convert(result, _Cost)
    amount = cost.amount or _Amount()
    return Line(
        workspace=cost.project_id,
        for_tokens=not _OTHER_CHARGE.search(cost.line_item or ""),
        billed=in_dollars(amount.value or Decimal(0), amount.currency),
    )


_GROUPS = ["model", "api_key_id", "project_id", "batch", "service_tier"]

VENDOR = Vendor(
    name="openai",
    title="OpenAI",
    key_variable="OPENAI_ADMIN_KEY",
    credentials=lambda key: {"authorization": f"Bearer {key}"},
    starting=lambda time: {"start_time": time // SECOND},
    queries={
        "usage": Query(
            "/v1/organization/usage/completions",
            {"bucket_width": "1h", "limit": 168, "group_by[]": _GROUPS},
        ),
        "cost": Query(
            "/v1/organization/costs",
            {"bucket_width": "1d", "limit": 31, "group_by[]": ["project_id", "line_item"]},
        ),
    },
    read_bucket=read_bucket,
)
