"""Takes batches of records and outcomes, and answers once they are on disk."""

import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from itertools import islice
from queue import SimpleQueue
from typing import NamedTuple

import msgspec

from prefixwatch.collector.rows import BadRow, Raw, read_outcome, read_record
from prefixwatch.core.clock import Clock, wall_clock
from prefixwatch.core.record import Record
from prefixwatch.store.database import Database
from prefixwatch.store.facts import Row, add_outcomes, add_records, outcome_row, record_row

_ROWS_PER_COMMIT = 100_000

Add = Callable[[Database, Sequence[Row]], list[bool]]


class Rejection(msgspec.Struct):
    index: int
    error: str


class Receipt(msgspec.Struct):
    accepted: int
    duplicates: int
    """Exact repeats of rows that were already stored."""
    rejected: list[Rejection]


class _Waiting(NamedTuple):
    add: Add
    rows: list[Row]
    rejected: list[Rejection]
    receipt: "Future[Receipt]"


class Intake:
    """A commit takes about 10 ms, so all batches that arrive during one share the next."""

    def __init__(self, database: Database, clock: Clock = wall_clock) -> None:
        self._database = database
        self._clock = clock
        self._queue: SimpleQueue[_Waiting | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._commit_forever, name="intake", daemon=True)
        self._thread.start()

    def submit_usage(self, batch: Sequence[Raw]) -> "Future[Receipt]":
        now = self._clock()
        return self._submit(add_records, batch, lambda raw: map(record_row, read_record(raw, now)))

    def submit_outcomes(self, batch: Sequence[Raw]) -> "Future[Receipt]":
        now = self._clock()
        return self._submit(
            add_outcomes, batch, lambda raw: [outcome_row(read_outcome(raw, now), now)]
        )

    def submit_records(self, records: Iterable[Record]) -> "Future[Receipt]":
        """Store records that were built in code. They are checked like any others."""
        return self.submit_usage([msgspec.json.encode(record) for record in records])

    def close(self) -> None:
        """Commit what is waiting, then stop."""
        self._queue.put(None)
        self._thread.join()

    def _submit(
        self, add: Add, batch: Sequence[Raw], read: Callable[[Raw], Iterable[Row]]
    ) -> "Future[Receipt]":
        waiting = _Waiting(add, [], [], Future())
        # A sender that hangs up must not cancel a commit that others share.
        waiting.receipt.set_running_or_notify_cancel()
        for index, raw in enumerate(batch):
            try:
                waiting.rows.extend(read(raw))
            except BadRow as error:
                waiting.rejected.append(Rejection(index, str(error)))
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
        for _, rows, rejected, receipt in group:
            accepted = sum(islice(is_new, len(rows)))
            receipt.set_result(Receipt(accepted, len(rows) - accepted, rejected))
