"""A provider's token counts, in the one form that all wire formats are read into."""

from typing import Any

import msgspec

Json = dict[str, Any]


class Usage(msgspec.Struct, kw_only=True):
    """Disjoint counts, as in a record."""

    uncached: int
    cache_read: int | None = None
    cache_write: int | None = None
    cache_write_long: int | None = None
    output: int | None = None
    tier: str | None = None
    geo: str | None = None
    clamped: bool = False
    other_models: "dict[str, Usage]" = {}
    """Work that other models did inside this call, such as an advisor. It has its own price."""


class Reply(msgspec.Struct, kw_only=True):
    """What a response says about its call."""

    usage: Usage
    model: str | None = None
    response_id: str | None = None
    miss_reason: str | None = None
    partial: bool = False


def dig(value: Any, *path: str) -> Any:
    """Follow keys into JSON, giving `None` where the path ends early."""
    for key in path:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def count(usage: Json, *paths: str) -> int | None:
    """Read a count that hosts spell in several ways, as dotted paths.

    Gateways fill the spellings that they don't use with 0, so the largest is the real one.
    """
    found = None
    for path in paths:
        value = dig(usage, *path.split(".")) if "." in path else dig(usage, path)
        if value is None:
            continue
        if type(value) not in (int, float) or value < 0 or value % 1:
            raise ValueError(f"usage.{path} is not a token count")
        found = max(found or 0, int(value))
    return found


def from_total(
    total: int, read: int | None, write: int | None, write_long: int | None, output: int | None
) -> Usage:
    """Split a prompt count that includes its cache reads and writes."""
    clamped = (read or 0) + (write or 0) > total
    if clamped:
        read = read and min(read, total)
        write = write and min(write, total - (read or 0))
    return Usage(
        uncached=total - (read or 0) - (write or 0),
        cache_read=read,
        cache_write=write,
        cache_write_long=write_long and min(write_long, write or 0),
        output=output,
        clamped=clamped,
    )


def price_tier(reported: object) -> str | None:
    """Keep a provider's service tier only if it is priced apart from the standard one."""
    if not isinstance(reported, str):
        return None
    tier = reported.lower().removeprefix("on_demand_")
    return tier if tier in {"batch", "flex", "priority", "fast", "ultrafast"} else None
