"""The embedded column store: one DuckDB file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
from sqlalchemy import ClauseElement, ColumnElement, SelectBase, Table
from sqlalchemy.dialects.postgresql.base import PGDialect

from prefixwatch import migrations
from prefixwatch.store.errors import StoreError
from prefixwatch.store.tables import key_of

_DIALECT = PGDialect(paramstyle="numeric_dollar")  # type: ignore[no-untyped-call]

# Unbounded, DuckDB would cache up to 80% of the machine's memory. Larger queries spill to disk.
_SETTINGS: dict[str, Any] = {"autoinstall_known_extensions": False, "memory_limit": "512MB"}


def _compiled(statement: ClauseElement) -> tuple[str, list[Any]]:
    compiled: Any = statement.compile(dialect=_DIALECT, compile_kwargs={"render_postcompile": True})
    values = compiled.params
    return str(compiled), [values[name] for name in compiled.positiontup]


class DuckDatabase:
    def __init__(self, path: Path) -> None:
        try:
            self._connection = duckdb.connect(path, config=_SETTINGS)
        except duckdb.Error as error:
            raise StoreError(f"cannot open {path}: {error}") from error
        try:
            self._migrate()
        except BaseException:
            self.close()
            raise

    def _migrate(self) -> None:
        current = None
        if ("alembic_version",) in self._connection.execute("SHOW TABLES").fetchall():
            [(current,)] = self._connection.execute("SELECT * FROM alembic_version").fetchall()
        if migrations.is_behind("records", current):
            self._connection.execute(migrations.upgrade_script("records", current))

    def rows(self, query: SelectBase) -> list[tuple[Any, ...]]:
        with self._connection.cursor() as cursor:
            return cursor.execute(*_compiled(query)).fetchall()

    def arrow(self, query: SelectBase) -> pa.Table:
        with self._connection.cursor() as cursor:
            sql, values = _compiled(query)
            return cursor.sql(sql, params=values).to_arrow_table()

    @contextmanager
    def writing(self) -> Iterator["DuckWriter"]:
        # Closing the cursor rolls back whatever was not committed.
        with self._connection.cursor() as cursor:
            cursor.begin()
            yield DuckWriter(cursor)
            cursor.commit()

    def close(self) -> None:
        self._connection.close()


class DuckWriter:
    is_atomic = True

    def __init__(self, cursor: duckdb.DuckDBPyConnection) -> None:
        self._cursor = cursor

    def append(self, table: Table, rows: pa.Table) -> None:
        if rows.num_rows:
            self._cursor.register("incoming", rows)
            self._cursor.execute(f'INSERT INTO "{table.name}" BY NAME SELECT * FROM incoming')

    def stored_keys(self, table: Table, rows: pa.Table) -> set[tuple[Any, ...]]:
        key = ", ".join(f'"{name}"' for name in key_of(table))
        query = f'SELECT {key} FROM "{table.name}" WHERE {self._matching(table, rows)}'
        return set(self._cursor.execute(query).fetchall())

    def upsert(self, table: Table, rows: pa.Table) -> None:
        if rows.num_rows:
            self._cursor.execute(f'DELETE FROM "{table.name}" WHERE {self._matching(table, rows)}')
            self.append(table, rows)

    def replace(
        self, table: Table, where: ColumnElement[bool], rows: pa.Table | SelectBase
    ) -> None:
        self.delete(table, where)
        if isinstance(rows, SelectBase):
            names = list(rows.selected_columns.keys())
            self._cursor.execute(*_compiled(table.insert().from_select(names, rows)))
        else:
            self.append(table, rows)

    def delete(self, table: Table, where: ColumnElement[bool]) -> None:
        self._cursor.execute(*_compiled(table.delete().where(where)))

    def _matching(self, table: Table, rows: pa.Table) -> str:
        """A condition on the key. The range of times lets DuckDB skip nearly all of the table."""
        names = key_of(table)
        self._cursor.register("sought", rows.select(names))
        key = ", ".join(f'"{name}"' for name in names)
        times = rows["time"].to_pylist()
        return f'"time" BETWEEN {min(times):d} AND {max(times):d} AND ({key}) IN (FROM sought)'
