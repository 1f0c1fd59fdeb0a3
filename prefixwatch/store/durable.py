"""The embedded column store as a service needs it: it outlives a full disk, and can be copied."""

import logging
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
from sqlalchemy import SelectBase

from prefixwatch.store.duck import DuckDatabase, DuckWriter
from prefixwatch.store.errors import StoreError

log = logging.getLogger("prefixwatch")


class DurableDatabase(DuckDatabase):
    """After a failed checkpoint DuckDB refuses all work until its file is opened again."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._path = path
        self._users = 0
        self._failure: str | None = None
        self._lock = threading.Lock()

    def rows(self, query: SelectBase) -> list[tuple[Any, ...]]:
        with self._in_use():
            return super().rows(query)

    def arrow(self, query: SelectBase) -> pa.Table:
        with self._in_use():
            return super().arrow(query)

    @contextmanager
    def writing(self) -> Iterator[DuckWriter]:
        with self._in_use(), super().writing() as writer:
            yield writer

    def copy_to(self, path: Path) -> None:
        """Write a new file with all that was committed when the copy began. Writers carry on."""
        name, literal = f"copy_{secrets.token_hex(4)}", str(path).replace("'", "''")
        with self._in_use(), self._connection.cursor() as cursor:
            cursor.execute(f"ATTACH '{literal}' AS {name}")
            try:
                cursor.execute(f'COPY FROM DATABASE "{self._path.stem}" TO {name}')
                cursor.execute(f"CHECKPOINT {name}")
            finally:
                cursor.execute(f"DETACH {name}")

    @contextmanager
    def _in_use(self) -> Iterator[None]:
        with self._lock:
            if self._failure is not None:
                self._reopen(self._failure)
            self._users += 1
        try:
            yield
        except (duckdb.OperationalError, duckdb.FatalException) as error:
            reason = _reason(error)
            if isinstance(error, duckdb.FatalException) and self._failure is None:
                log.error("The record store stopped, and will be opened again: %s", error)
                self._failure = reason
            raise StoreError(reason) from error
        finally:
            with self._lock:
                self._users -= 1

    def _reopen(self, failure: str) -> None:
        if self._users:
            raise StoreError(failure)
        with suppress(duckdb.Error):
            self.close()
        try:
            super().__init__(self._path)
        except (StoreError, duckdb.Error) as error:
            raise StoreError(failure) from error
        self._failure = None


def _reason(error: Exception) -> str:
    if any(sign in str(error) for sign in ("No space left", "File too large", "quota exceeded")):
        return "the data folder's disk is full: free some space, then try again"
    return f"the record store failed: {str(error).splitlines()[0]}"
