"""What analysis remembers of recent calls, in a form that can be wound back."""

from collections import deque
from collections.abc import Callable, Hashable, Sequence
from typing import Any

_SMALLEST_SWEEP = 10_000


class Memory:
    """A map whose entries expire, with a log of its latest changes.

    Records are sent when their calls end, so most arrive a little out of order. Winding back to
    a late record's time and going on from there is far cheaper than starting afresh.

    What is remembered of a call must depend on that call alone, never on earlier entries. Then
    replaying the last stretch of calls restores the memory exactly, wherever the replay starts.
    """

    def __init__(self) -> None:
        self.now = 0
        """The start of the call being judged."""
        self.floor = 0
        """The earliest time that it can be wound back to."""
        self._entries: dict[Hashable, tuple[int, Any]] = {}
        self._log: deque[tuple[int, Callable[[Any, Any], None], Any, Any]] = deque()
        self._sweep_at = _SMALLEST_SWEEP

    def __len__(self) -> int:
        return len(self._entries)

    def get(self, key: Hashable) -> Any:
        entry = self._entries.get(key)
        return entry[1] if entry is not None and entry[0] >= self.now else None

    def put(self, key: Hashable, value: Any, expires: int) -> None:
        if self.now >= self.floor:
            self._log.append((self.now, self._restore, key, self._entries.get(key)))
        self._entries[key] = (expires, value)

    def put_all(self, keys: Sequence[Hashable], value: Any, expires: int) -> None:
        entries, entry = self._entries, (expires, value)
        if self.now >= self.floor:
            self._log.append((self.now, self._restore_all, keys, list(map(entries.get, keys))))
        for key in keys:
            entries[key] = entry

    def swap(self, key: Hashable, value: Any, expires: int) -> Any:
        """Put a value, and get the one that it replaces."""
        entry = self._entries.get(key)
        if self.now >= self.floor:
            self._log.append((self.now, self._restore, key, entry))
        self._entries[key] = (expires, value)
        return entry[1] if entry is not None and entry[0] >= self.now else None

    def on_rewind(self, undo: Callable[[Any, Any], None], subject: Any, before: Any) -> None:
        """Log a change made outside the map, to be undone by `undo(subject, before)`."""
        if self.now >= self.floor:
            self._log.append((self.now, undo, subject, before))

    def rewind(self, time: int) -> None:
        """Forget every call that started at `time` or later."""
        while self._log and self._log[-1][0] >= time:
            _, undo, subject, before = self._log.pop()
            undo(subject, before)

    def tidy(self) -> None:
        """Drop what no later call and no rewind can need."""
        while self._log and self._log[0][0] < self.floor:
            self._log.popleft()
        if len(self._entries) >= self._sweep_at:
            oldest = min(self.now, self.floor)
            self._entries = {key: e for key, e in self._entries.items() if e[0] >= oldest}
            self._sweep_at = max(_SMALLEST_SWEEP, len(self._entries) * 3 // 2)

    def _restore(self, key: Hashable, entry: tuple[int, Any] | None) -> None:
        if entry is None:
            self._entries.pop(key, None)
        else:
            self._entries[key] = entry

    def _restore_all(self, keys: Sequence[Hashable], entries: list[tuple[int, Any] | None]) -> None:
        for key, entry in zip(keys, entries, strict=True):
            self._restore(key, entry)
