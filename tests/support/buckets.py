"""Builds buckets around the day of `START`."""

from prefixwatch.core.clock import DAY, HOUR, to_datetime
from tests.support.records import MODEL, START, send

MIDNIGHT = START - START % DAY


def line(**fields):
    return {"model": MODEL, "uncached": 1000, "cache_read": 0, **fields}


def bucket(hour, *lines, hours=1, provider="anthropic", report="usage", reader="key-1"):
    start, end = (to_datetime(MIDNIGHT + n * HOUR).isoformat() for n in (hour, hour + hours))
    named = {"provider": provider, "report": report, "reader": reader}
    return named | {"start": start, "end": end, "lines": list(lines)}


def exported(*lines, day=0, **fields):
    """A whole day, as a file gives it."""
    return bucket(24 * day, *lines, hours=24, reader="", **fields)


def put(api, *buckets):
    return send(api, buckets, "buckets")
