"""Takes batches of records and outcomes, and answers once they are on disk."""

import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from itertools import islice
from queue import SimpleQueue
from typing import NamedTuple

import msgspec

from prefixwatch.collector.receipt import Receipt, Rejection
from prefixwatch.collector.rows import BadRow, Raw, read_outcome, read_record
from prefixwatch.collector.tally import Tally
from prefixwatch.collector.template_limit import TemplateLimit
from prefixwatch.core.clock import Clock, wall_clock
from prefixwatch.core.record import Record
from prefixwatch.store.database import Database
from prefixwatch.store.facts import Row, add_outcomes, add_records, outcome_row, record_row

MAX_WAITING_BYTES = 128 << 20
"""Of rows that are read but not yet on disk. Past it, batches are refused."""

_ROWS_PER_COMMIT = 100_000
_ROW_OVERHEAD = 400
"""The bytes that a row takes in memory, beyond those of its text."""

Add = Callable[[Database, Sequence[Row]], list[bool]]


class Overloaded(Exception):
    """Batches arrive faster than they can be stored. Nothing of this one was."""


class _Waiting(NamedTuple):
    add: Add
    rows: list[Row]
    rejected: list[Rejection]
    receipt: "Future[Receipt]"
    size: int


class Intake:
    """A commit takes about 10 ms, so all batches that arrive during one share the next."""

    def __init__(self, database: Database, clock: Clock = wall_clock) -> None:
        self._database = database
        self._clock = clock
        self.tally = Tally()
        self._templates = TemplateLimit(database)
        self._waiting_bytes = 0
        self._lock = threading.Lock()
        self._queue: SimpleQueue[_Waiting | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._commit_forever, name="intake", daemon=True)
        self._thread.start()

    def submit_usage(self, batch: Sequence[Raw]) -> "Future[Receipt]":
        now = self._clock()

        def read(raw: Raw) -> Iterable[Row]:
            records = read_record(raw, now)
            self._templates.admit(records[0].template, now)
            return map(record_row, records)

        return self._submit("usage", add_records, batch, read)

    def submit_outcomes(self, batch: Sequence[Raw]) -> "Future[Receipt]":
        now = self._clock()
        return self._submit(
            "tasks", add_outcomes, batch, lambda raw: [outcome_row(read_outcome(raw, now), now)]
        )

    def submit_records(self, records: Iterable[Record]) -> "Future[Receipt]":
        """Store records that were built in code. They are checked like any others."""
        return self.submit_usage([msgspec.json.encode(record) for record in records])

    def close(self) -> None:
        """Commit what is waiting, then stop."""
        self._queue.put(None)
        self._thread.join()

    def _submit(
        self, kind: str, add: Add, batch: Sequence[Raw], read: Callable[[Raw], Iterable[Row]]
    ) -> "Future[Receipt]":
        if self._waiting_bytes >= MAX_WAITING_BYTES:
            raise Overloaded("records arrive faster than they can be stored: try again shortly")
        size = sum(map(len, batch)) + _ROW_OVERHEAD * len(batch)
        waiting = _Waiting(add, [], [], Future(), size)
        # A sender that hangs up must not cancel a commit that others share.
        waiting.receipt.set_running_or_notify_cancel()
        for index, raw in enumerate(batch):
            try:
                waiting.rows.extend(read(raw))
            except BadRow as error:
                waiting.rejected.append(Rejection(index, str(error)))
        if waiting.rejected:
            self.tally.add_rejected(kind, (row.error for row in waiting.rejected), self._clock())
        with self._lock:
            self._waiting_bytes += size
        self._queue.put(waiting)
        return waiting.receipt

    def _commit_forever(self) -> None:
        while True:
            groups: dict[Add, list[_Waiting]] = {}
            rows = 0
            while (waiting := self._queue.get()) is not None:
                groups.setdefault(waiting.add, []).append(waiting)
                rows += len(waiting.rows)
                if self._queue.empty() or rows >= _ROWS_PER_COMMIT:
                    break
            for add, group in groups.items():
                self._commit(add, group)
            if waiting is None:
                return

    def _commit(self, add: Add, group: list[_Waiting]) -> None:
        try:
            is_new = iter(add(self._database, [row for waiting in group for row in waiting.rows]))
        except Exception as error:
            for waiting in group:
                waiting.receipt.set_exception(error)
            return
        finally:
            with self._lock:
                self._waiting_bytes -= sum(waiting.size for waiting in group)
        for _, rows, rejected, receipt, _ in group:
            accepted = sum(islice(is_new, len(rows)))
            self.tally.add_stored(accepted, len(rows) - accepted)
            receipt.set_result(Receipt(accepted, len(rows) - accepted, rejected))
