"""Stores buckets, each revision as a row of its own."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
from sqlalchemy import select
from xxhash import xxh3_64_intdigest

from prefixwatch.core.bucket import Bucket, Line, summed
from prefixwatch.core.clock import to_micros
from prefixwatch.store.arrow import from_arrow
from prefixwatch.store.database import Database
from prefixwatch.store.functions import between
from prefixwatch.store.tables.buckets import buckets

_lines = msgspec.json.Decoder(list[Line])


class Revision(NamedTuple):
    """A row of `buckets`."""

    time: int
    digest: int
    seen: int
    until: int
    provider: str
    report: str
    reader: str
    lines: str

    @property
    def subject(self) -> tuple[object, ...]:
        """What a later revision shares with the one that it replaces. No file replaces another."""
        return self.provider, self.report, self.time, self.until, self.reader or self.digest

    def read_lines(self) -> list[Line]:
        return _lines.decode(self.lines)


def revision_of(bucket: Bucket, now: int) -> Revision:
    start, end = to_micros(bucket.start), to_micros(bucket.end)
    lines = msgspec.json.encode(summed(bucket.lines)).decode()
    content = (end, bucket.provider, bucket.report, bucket.reader, lines)
    return Revision(start, xxh3_64_intdigest(msgspec.msgpack.encode(content)) >> 1, now, *content)


def latest_revisions(
    database: Database, provider: str, report: str, since: int, until: int
) -> dict[tuple[object, ...], Revision]:
    """By subject."""
    column = buckets.c
    query = (
        select(buckets)
        .where(between(buckets, since, until), column.provider == provider, column.report == report)
        .order_by(column.seen)
    )
    return {each.subject: each for each in from_arrow(Revision, database.arrow(query))}


def revise(latest: dict[tuple[object, ...], Revision], given: Sequence[Revision]) -> list[Revision]:
    """Bring `latest` up to date, and return those of `given` that changed it."""
    changes = []
    for revision in given:
        known = latest.get(revision.subject)
        if known is None or known.digest != revision.digest:
            # The order must hold even if the clock stands still or steps back.
            seen = max(revision.seen, known.seen + 1) if known else revision.seen
            latest[revision.subject] = revision._replace(seen=seen)
            changes.append(latest[revision.subject])
    return changes
