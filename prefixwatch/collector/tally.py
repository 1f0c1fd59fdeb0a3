"""Counts what has been taken in since the start, and keeps the latest reasons for refusal."""

import threading
from collections import Counter, deque
from collections.abc import Iterable
from datetime import datetime

import msgspec

from prefixwatch.core.clock import to_datetime

_KEPT = 100


class Refused(msgspec.Struct):
    """The rows of one batch that were rejected for one reason."""

    time: datetime
    kind: str
    error: str
    rows: int


class Tally:
    def __init__(self) -> None:
        self.accepted = 0
        self.duplicates = 0
        self.rejected = 0
        self._latest: deque[Refused] = deque(maxlen=_KEPT)
        self._lock = threading.Lock()

    def add_stored(self, accepted: int, duplicates: int) -> None:
        with self._lock:
            self.accepted += accepted
            self.duplicates += duplicates

    def add_rejected(self, kind: str, errors: Iterable[str], now: int) -> None:
        """`errors` has a reason for each row, free of the row's text."""
        reasons, time = Counter(errors), to_datetime(now)
        with self._lock:
            self.rejected += reasons.total()
            self._latest.extendleft(
                Refused(time, kind, error, rows) for error, rows in reasons.most_common(10)
            )

    def latest_rejections(self) -> list[Refused]:
        """Newest first."""
        with self._lock:
            return list(self._latest)
