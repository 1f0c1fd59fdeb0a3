"""Decides which replica does each job."""

import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import count
from typing import Protocol

from sqlalchemy import BigInteger, ColumnElement, Connection, Engine, cast, func, select
from sqlalchemy.exc import DBAPIError
from xxhash import xxh3_64_intdigest


class Leases(Protocol):
    def term(self, job: str) -> int | None:
        """Take the job if nobody has it, and keep it. `None` if another process has it.

        The number changes whenever the job may have been in other hands since the last call.
        """

    def release(self, job: str) -> None:
        """Let another process take the job."""

    def alone(self, work: str) -> AbstractContextManager[object]:
        """Wait until no other thread or process is inside, for work that any of them may do."""


class SoleHolder:
    """A data folder is held by one process, so every job is its own."""

    def __init__(self) -> None:
        self._locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)

    def term(self, job: str) -> int | None:
        return 0

    def release(self, job: str) -> None:
        pass

    def alone(self, work: str) -> AbstractContextManager[object]:
        return self._locks[work]


class PostgresLeases:
    """Advisory locks on one connection. PostgreSQL frees them when their process dies."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._connection: Connection | None = None
        self._held: dict[str, int] = {}
        self._terms = count()
        self._lock = threading.Lock()

    def term(self, job: str) -> int | None:
        with self._lock:
            try:
                return self._take(job)
            except DBAPIError:
                self.close()  # The locks went with the connection.
                return self._take(job)

    def release(self, job: str) -> None:
        with self._lock:
            if self._connection is not None and self._held.pop(job, None) is not None:
                try:
                    self._connection.scalar(select(func.pg_advisory_unlock(lock_number(job))))
                except DBAPIError:
                    self.close()

    @contextmanager
    def alone(self, work: str) -> Iterator[None]:
        with self._engine.begin() as connection:
            connection.execute(select(func.pg_advisory_xact_lock(lock_number(work))))
            yield

    def close(self) -> None:
        connection, self._connection, self._held = self._connection, None, {}
        if connection is not None:
            with suppress(DBAPIError):
                connection.invalidate()  # Back in the pool, it would keep its locks.
                connection.close()

    def _take(self, job: str) -> int | None:
        if self._connection is None:
            self._connection = self._engine.connect().execution_options(
                isolation_level="AUTOCOMMIT"
            )
        if job in self._held:
            self._connection.scalar(select(1))
        elif self._connection.scalar(select(func.pg_try_advisory_lock(lock_number(job)))):
            self._held[job] = next(self._terms)
        return self._held.get(job)


def lock_number(name: str) -> ColumnElement[int]:
    return cast(xxh3_64_intdigest(f"prefixwatch/{name}".encode()) >> 1, BigInteger)
