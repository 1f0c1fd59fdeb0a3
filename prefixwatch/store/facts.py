"""Stores records and outcomes."""

import secrets
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import msgspec
from sqlalchemy import Table, func, select
from xxhash import xxh3_64_intdigest

from prefixwatch.core.clock import HOUR, to_datetime, to_micros
from prefixwatch.core.record import Outcome, Record
from prefixwatch.store.arrow import to_arrow
from prefixwatch.store.database import Database, Writer
from prefixwatch.store.tables import key_of
from prefixwatch.store.tables.facts import arrivals, outcomes, records

Row = tuple[Any, ...]

_to_json = msgspec.json.Encoder(order="sorted").encode
_to_bytes = msgspec.msgpack.Encoder().encode


class Fact(msgspec.Struct, gc=False):
    """A row of `records`: a record with its time in microseconds and its lists as JSON."""

    time: int
    digest: int
    id: str
    model: str
    uncached: int
    cache_read: int | None
    cache_write: int | None
    cache_write_long: int | None
    output: int | None
    provider: str | None
    template: str | None
    conversation: str | None
    task: str | None
    tenant: str | None
    scope: str | None
    source: str | None
    tags: str | None
    duration: float | None
    time_to_first_token: float | None
    tier: str | None
    geo: str | None
    response_id: str | None
    miss_reason: str | None
    fixes: str | None
    served_by: str | None
    flags: str | None
    fingerprint: bytes | None

    @property
    def input(self) -> int:
        return self.uncached + (self.cache_read or 0) + (self.cache_write or 0)

    def to_record(self) -> Record:
        fields = msgspec.structs.asdict(self)
        del fields["digest"]
        fields["time"] = to_datetime(self.time)
        for name, kind in (("tags", dict), ("fixes", tuple), ("flags", tuple)):
            fields[name] = fields[name] and msgspec.json.decode(fields[name], type=kind)
        return Record(**fields)


def task_key(task: str) -> int:
    """A task's id as a number, which is far quicker to join and to count."""
    return xxh3_64_intdigest(task.encode()) >> 1 or 1


def record_row(record: Record) -> Row:
    time = to_micros(record.time)
    content = (
        record.model,
        record.uncached,
        record.cache_read,
        record.cache_write,
        record.cache_write_long,
        record.output,
        record.provider,
        record.template,
        record.conversation,
        record.task,
        record.tenant,
        record.scope,
        record.source,
        _to_json(record.tags).decode() if record.tags else None,
        record.duration,
        record.time_to_first_token,
        record.tier,
        record.geo,
        record.response_id,
        record.miss_reason,
        _to_json(record.fixes).decode() if record.fixes else None,
        record.served_by,
        _to_json(record.flags).decode() if record.flags else None,
        record.fingerprint,
    )
    digest = xxh3_64_intdigest(_to_bytes((time, record.id, content))) >> 1
    return (time, digest, record.id or f"{digest:016x}", *content)


def outcome_row(outcome: Outcome, now: int) -> Row:
    time = to_micros(outcome.time) if outcome.time else now
    return time, task_key(outcome.task), outcome.success, outcome.task


def add_records(database: Database, rows: Sequence[Row]) -> list[bool]:
    """Store rows durably, and say of each whether it was new."""
    with database.writing() as writer:
        is_new = _append_new(writer, records, rows)
        # Without a transaction, a repeat may be of a record whose arrival was lost in a crash.
        times = [
            row[0] for row, new in zip(rows, is_new, strict=True) if new or not writer.is_atomic
        ]
        writer.append(arrivals, to_arrow(arrivals, _stretches(sorted(times))))
    return is_new


def add_outcomes(database: Database, rows: Sequence[Row]) -> list[bool]:
    with database.writing() as writer:
        return _append_new(writer, outcomes, rows)


def _append_new(writer: Writer, table: Table, rows: Sequence[Row]) -> list[bool]:
    if not rows:
        return []
    batch = to_arrow(table, rows)
    seen = writer.stored_keys(table, batch)
    width = len(key_of(table))
    is_new = []
    for row in rows:
        key = row[:width]
        is_new.append(key not in seen)
        seen.add(key)
    writer.append(table, batch if all(is_new) else batch.filter(is_new))
    return is_new


def _stretches(times: list[int]) -> list[Row]:
    """Split at long gaps, so that one old record does not mark everything since as changed."""
    gaps = [index for index, (a, b) in enumerate(pairwise(times), 1) if b - a > HOUR]
    bounds = pairwise([0, *gaps, len(times)]) if times else ()
    return [(times[a], secrets.randbits(63), times[b - 1], b - a) for a, b in bounds]


def mark_all_as_new(database: Database) -> None:
    """Have analysis go over every record again."""
    [(first, last, count)] = database.rows(
        select(func.min(records.c.time), func.max(records.c.time), func.count())
    )
    if count:
        mark_as_new(database, [(first, last, count)])


def mark_as_new(database: Database, stretches: Sequence[tuple[int, int, int]]) -> None:
    """Have analysis go over some again: each has its first time, its last and its count."""
    rows = [(first, secrets.randbits(63), last, count) for first, last, count in stretches]
    with database.writing() as writer:
        writer.append(arrivals, to_arrow(arrivals, rows))
