"""Copies one store into another, table by table."""

from collections.abc import Callable, Iterator

from sqlalchemy import Engine, Table, func, select

from prefixwatch.core.discovery import modules_of
from prefixwatch.store import Store
from prefixwatch.store.cursors import read_cursors, write_cursors
from prefixwatch.store.database import Database
from prefixwatch.store.errors import StoreError
from prefixwatch.store.functions import between
from prefixwatch.store.tables import RECORDS, STATE

_ROWS_PER_STEP = 200_000
_UNDER_WAY = "move"


def copy_store(source: Store, target: Store, on_table: Callable[[str, int], None]) -> None:
    """The target must be new. A copy that was cut short can be run again."""
    modules_of("prefixwatch.store.tables")
    if not is_unfinished(target.state):
        _check_is_new(target)
        write_cursors(target.state, {_UNDER_WAY: "started"})
    for table in RECORDS.sorted_tables:
        count = _count(source.records, table)
        for since, until in _steps(source.records, table):
            rows = source.records.arrow(select(table).where(between(table, since, until)))
            with target.records.writing() as writer:
                writer.upsert(table, rows)
        if _count(target.records, table) < count:
            raise StoreError(f"the cluster holds fewer rows of `{table.name}` than were sent to it")
        on_table(table.name, count)
    _copy_state(source, target)


def is_unfinished(state: Engine) -> bool:
    return bool(read_cursors(state, [_UNDER_WAY]))


def _steps(database: Database, table: Table) -> Iterator[tuple[int, int]]:
    """Ranges of time that cover a table, each with a bounded number of rows."""
    [(since, last)] = database.rows(select(func.min(table.c.time), func.max(table.c.time)))
    while since is not None and since <= last:
        ahead = select(table.c.time).where(table.c.time >= since).order_by(table.c.time)
        until = 1 + max(database.arrow(ahead.limit(_ROWS_PER_STEP))["time"].to_pylist())
        yield since, until
        since = until


def _count(database: Database, table: Table) -> int:
    [(count,)] = database.rows(select(func.count()).select_from(table))
    return int(count)


def _check_is_new(target: Store) -> None:
    with target.state.connect() as state:
        has_state = any(
            state.execute(select(table).limit(1)).first()
            for table in STATE.sorted_tables
            if table.name != "cursors"
        )
    if has_state or any(_count(target.records, table) for table in RECORDS.sorted_tables):
        raise StoreError("the cluster already holds data: move into new databases")


def _copy_state(source: Store, target: Store) -> None:
    """One transaction, which also ends the move by removing its cursor."""
    with source.state.connect() as reading, target.state.begin() as writing:
        for table in reversed(STATE.sorted_tables):
            writing.execute(table.delete())
        for table in STATE.sorted_tables:
            for rows in reading.execute(select(table)).mappings().partitions(5000):
                writing.execute(table.insert(), [dict(row) for row in rows])
            serial = table.autoincrement_column
            if serial is not None:
                sequence = func.pg_get_serial_sequence(table.name, serial.name)
                writing.execute(select(func.setval(sequence, func.max(serial))))
