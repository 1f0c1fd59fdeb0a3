"""Splits the dearer usage, such as fast mode, out of the buckets that hold it unmarked.

Tokens only move between lines, so a bucket's totals stay those of the one query that gave it.
"""

from collections.abc import Iterator

from msgspec.structs import replace

from prefixwatch.collector.polls.admin_api import PollError
from prefixwatch.core.bucket import Bucket, Line, summed

_COUNTS = ("uncached", "cache_read", "cache_write", "cache_write_long", "output")


def with_premium(buckets: Iterator[Bucket], dear: Iterator[Bucket], label: str) -> Iterator[Bucket]:
    """Both come in order of time. The lines of `dear` have a value for `label`."""
    part: Bucket | None = None
    for bucket in buckets:
        while part is None or part.start < bucket.start:
            if (part := _next(dear)) is None:
                break
        if part and part.start == bucket.start and part.lines:
            lines = summed(bucket.lines)
            for line in summed(part.lines):
                if getattr(line, label):
                    lines += _taken(lines, line, label)
            bucket.lines = [line for line in lines if line.input or line.output]
        yield bucket


def _next(dear: Iterator[Bucket]) -> Bucket | None:
    try:
        return next(dear, None)
    except PollError as error:
        # An organisation that lacks the feature may be refused the question.
        if error.status in (400, 403):
            return None
        raise


def _taken(lines: list[Line], wanted: Line, label: str) -> list[Line]:
    """Take `wanted` out of the unmarked lines of its group, which differ by context window."""
    plain = replace(wanted, **{label: None})
    taken = []
    for line in lines:
        plain.longer_than = line.longer_than
        if line.labels == plain.labels:
            moved = {
                name: min(getattr(line, name) or 0, getattr(plain, name) or 0) for name in _COUNTS
            }
            for name, count in moved.items():
                if count:
                    setattr(line, name, getattr(line, name) - count)
                    setattr(plain, name, getattr(plain, name) - count)
            taken.append(replace(wanted, longer_than=line.longer_than, **moved))
    return taken
