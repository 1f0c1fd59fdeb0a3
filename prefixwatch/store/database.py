"""What the rest of the code may ask of the column store.

Queries are SQLAlchemy Core, limited to what DuckDB and ClickHouse both do: times and money are
integers, nothing is divided in SQL, and rows are appended or replaced but never updated.
"""

from contextlib import AbstractContextManager
from typing import Any, Protocol

import pyarrow as pa
from sqlalchemy import ColumnElement, SelectBase, Table


class Writer(Protocol):
    is_atomic: bool
    """False if a crash can keep the first changes of a block and lose the rest."""

    def append(self, table: Table, rows: pa.Table) -> None: ...

    def stored_keys(self, table: Table, rows: pa.Table) -> set[tuple[Any, ...]]:
        """The keys of those rows that the table already holds."""

    def upsert(self, table: Table, rows: pa.Table) -> None:
        """Store rows in place of any that have the same key."""

    def replace(
        self, table: Table, where: ColumnElement[bool], rows: pa.Table | SelectBase
    ) -> None:
        """Store rows in place of all that match."""

    def delete(self, table: Table, where: ColumnElement[bool]) -> None: ...


class Database(Protocol):
    def rows(self, query: SelectBase) -> list[tuple[Any, ...]]: ...

    def arrow(self, query: SelectBase) -> pa.Table: ...

    def writing(self) -> AbstractContextManager[Writer]:
        """Changes made in the block are on disk when it ends. They are applied in order."""

    def close(self) -> None: ...
