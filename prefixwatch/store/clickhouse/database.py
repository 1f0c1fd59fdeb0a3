"""The column store on a ClickHouse server, or on its embedded engine, chDB."""

import logging
import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import clickhouse_connect
import pyarrow as pa
from clickhouse_connect.driver.exceptions import ClickHouseError, DatabaseError
from sqlalchemy import (
    ClauseElement,
    ColumnElement,
    LargeBinary,
    SelectBase,
    Table,
    literal,
    literal_column,
    select,
)

from prefixwatch import migrations
from prefixwatch.store.clickhouse import dialect
from prefixwatch.store.clickhouse.dialect import DELETED, SERVER_TIME, VERSION, on_cluster
from prefixwatch.store.errors import StoreError
from prefixwatch.store.tables import key_of

log = logging.getLogger("prefixwatch")

_DIALECT = dialect.ClickHouseDialect()

QUERY_SETTINGS = {
    # These make a query mean what it means in standard SQL.
    "final": 1,
    "join_use_nulls": 1,
    "aggregate_functions_null_for_empty": 1,
    "prefer_column_name_to_alias": 1,
    # A write is done when it returns.
    "async_insert": 0,
    "insert_deduplicate": 0,
    "mutations_sync": 2,
    "max_query_size": 64 << 20,
    "max_ast_elements": 10_000_000,
    "output_format_arrow_string_as_string": 0,
}
# A majority holds each write before it is acknowledged, and no replica answers without it.
_REPLICATED = {
    "insert_quorum": "auto",
    "insert_quorum_parallel": 0,
    "select_sequential_consistency": 1,
}
# At that price, a table refuses a write while another is under way, and a replica that lags
# refuses a read. Both pass in a moment.
_NOT_YET = ("UNSATISFIED_QUORUM_FOR_PREVIOUS_WRITE", "REPLICA_IS_NOT_IN_QUORUM")
_PATIENCE_SECONDS = 20


def _compiled(statement: ClauseElement) -> tuple[str, dict[str, Any]]:
    compiled: Any = statement.compile(dialect=_DIALECT, compile_kwargs={"render_postcompile": True})
    # The driver undoes the doubling of `%` only if it is given parameters.
    return str(compiled), dict(compiled.params) or {"unused": 0}


class ClickHouseDatabase:
    def __init__(self, url: str, cluster: str | None = None) -> None:
        self.cluster = cluster
        settings = QUERY_SETTINGS | (_REPLICATED if cluster else {})
        scheme = url.partition("://")[0].lower()
        if scheme not in ("http", "https", "chdb"):
            raise StoreError("`clickhouse_url` must read like https://user:password@host:8443/name")
        is_embedded = scheme == "chdb"
        # The driver ignores the scheme, and would use TLS only on ports 443 and 8443.
        over_http = {"autogenerate_session_id": False, "secure": scheme == "https"}
        options: dict[str, Any] = {} if is_embedded else over_http
        try:
            self.client: Any = clickhouse_connect.get_client(dsn=url, settings=settings, **options)
        except (ClickHouseError, ValueError) as error:
            # The driver's own message can hold the URL, and with it the password.
            reason = getattr(error, "name", None) or "check the URL, the port and the certificate"
            raise StoreError(f"cannot connect to ClickHouse: {reason}") from None
        # The embedded engine is one session, which runs one statement at a time.
        self._turn: AbstractContextManager[Any] = (
            threading.RLock() if is_embedded else nullcontext()
        )

    def migrate(self) -> None:
        """Each step can be run twice, since ClickHouse cannot roll back a half-done upgrade."""
        current = None
        if self.run("EXISTS TABLE alembic_version"):
            noted = "SELECT max(version_num) FROM alembic_version"
            current = self.call(lambda client: client.query(noted).first_row[0])
        if migrations.is_behind("records", current):
            script = migrations.upgrade_script("records", current, dialect.register())
            for statement in dialect.statements(script):
                self.run(statement)

    def call(self, use: Callable[[Any], Any]) -> Any:
        """Have the driver's client do something that is safe to do twice."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            try:
                with self._turn:
                    return use(self.client)
            except DatabaseError as error:
                if error.name not in _NOT_YET or time.monotonic() > deadline:
                    # The server's words can quote stored names, which not every caller may read.
                    log.error("ClickHouse failed: %s", error)
                    reason = f"refused: {error.name}" if error.name else "is not answering"
                    raise StoreError(f"ClickHouse {reason}") from error
            time.sleep(random.uniform(0.01, 0.1))

    def run(self, statement: str, values: dict[str, Any] | None = None) -> Any:
        return self.call(lambda client: client.command(on_cluster(statement, self.cluster), values))

    def rows(self, query: SelectBase) -> list[tuple[Any, ...]]:
        binary = dict.fromkeys(_binary_columns(query), "bytes")
        sql, values = _compiled(query)
        rows = self.call(
            lambda client: client.query(sql, values, column_formats=binary).result_rows
        )
        return list(map(tuple, rows))

    def arrow(self, query: SelectBase) -> pa.Table:
        rows = self.call(lambda client: client.query_arrow(*_compiled(query), use_strings=False))
        # ClickHouse has one type for text and bytes.
        binary, names = _binary_columns(query), list(query.selected_columns.keys())
        columns = [
            column.cast(pa.string())
            if column.type == pa.binary() and name not in binary
            else column
            for name, column in zip(names, rows.columns, strict=True)
        ]
        return pa.table(columns, names)

    @contextmanager
    def writing(self) -> Iterator["ClickHouseWriter"]:
        yield ClickHouseWriter(self)

    def close(self) -> None:
        self.client.close()


def _binary_columns(query: SelectBase) -> set[str]:
    return {
        n for n, column in query.selected_columns.items() if isinstance(column.type, LargeBinary)
    }


class ClickHouseWriter:
    is_atomic = False

    def __init__(self, database: ClickHouseDatabase) -> None:
        self._database = database

    def append(self, table: Table, rows: pa.Table) -> None:
        self._insert(table, rows, self._version())

    upsert = append

    def stored_keys(self, table: Table, rows: pa.Table) -> set[tuple[Any, ...]]:
        names = key_of(table)
        times = rows["time"].to_pylist()
        # The first two columns of the key narrow it down. Whole keys are compared here.
        near = table.c.time.between(min(times), max(times))
        alike = table.c[names[1]].in_(set(rows[names[1]].to_pylist()))
        stored = self._database.rows(select(*(table.c[name] for name in names)).where(near, alike))
        return set(stored) & set(zip(*(rows[name].to_pylist() for name in names), strict=True))

    def replace(
        self, table: Table, where: ColumnElement[bool], rows: pa.Table | SelectBase
    ) -> None:
        """New rows go in before old ones go out, so that a reader never finds a gap."""
        version = self._version()
        if isinstance(rows, SelectBase):
            self._insert_from(table, rows, version, deleted=False)
        else:
            self._insert(table, rows, version)
        older = select(table).where(where, literal_column(VERSION) < version)
        self._insert_from(table, older, version, deleted=True)

    def delete(self, table: Table, where: ColumnElement[bool]) -> None:
        if table.info.get("is_queue"):
            self._insert_from(table, select(table).where(where), self._version(), deleted=True)
            return
        # What a user deletes must leave the disk, so this rewrites the parts that hold it.
        sql, values = _compiled(where)
        condition = sql.replace(f'"{table.name}".', "")
        self._database.run(f'ALTER TABLE "{table.name}" DELETE WHERE {condition}', values)

    def _version(self) -> int:
        """By the server's clock, which all replicas of the service share."""
        return int(self._database.run(f"SELECT {SERVER_TIME}"))

    def _insert(self, table: Table, rows: pa.Table, version: int) -> None:
        if rows.num_rows:
            versions = pa.repeat(pa.scalar(version, pa.uint64()), rows.num_rows)
            versioned = rows.append_column(VERSION, versions)
            self._database.call(lambda client: client.insert_arrow(table.name, versioned))

    def _insert_from(self, table: Table, rows: SelectBase, version: int, *, deleted: bool) -> None:
        source = rows.subquery()
        names = ", ".join(f'"{name}"' for name in (*source.c.keys(), VERSION, DELETED))
        sql, values = _compiled(select(source, literal(version), literal(int(deleted))))
        self._database.run(f'INSERT INTO "{table.name}" ({names}) {sql}', values)
