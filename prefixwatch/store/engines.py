"""Stores the samples of self-hosted engines' counters."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, func, select

from prefixwatch.store.arrow import to_arrow
from prefixwatch.store.database import Database
from prefixwatch.store.tables.engines import engine_samples


class Sample(NamedTuple):
    """A row of `engine_samples`."""

    time: int
    replica: str
    model: str
    engine: str
    started: int
    """When the engine's process started, in seconds, or 0 if it does not say."""
    input_total: int
    cache_read_total: int
    input: int = 0
    cache_read: int = 0
    restarts: int = 0


def add_samples(database: Database, samples: Sequence[Sample]) -> None:
    with database.writing() as writer:
        writer.append(engine_samples, to_arrow(engine_samples, samples))


def latest_samples(database: Database, where: ColumnElement[bool]) -> dict[tuple[str, str], Sample]:
    """By replica and model."""
    column = engine_samples.c
    ends = select(func.max(column.time)).where(where).group_by(column.replica, column.model)
    times = {time for (time,) in database.rows(ends)}
    rows = database.rows(
        select(engine_samples).where(where, column.time.in_(times)).order_by(column.time)
    )
    return {(sample.replica, sample.model): sample for sample in map(Sample._make, rows)}
