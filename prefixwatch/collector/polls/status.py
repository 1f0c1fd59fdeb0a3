"""Notes how each poll last went, where every replica of the service can read it."""

import logging
from collections.abc import Sequence
from datetime import datetime

import msgspec
from sqlalchemy import Engine

from prefixwatch.core.clock import to_datetime
from prefixwatch.store.cursors import read_cursors, write_cursors

log = logging.getLogger("prefixwatch")


class Status(msgspec.Struct):
    name: str
    last_success: datetime | None = None
    error: str | None = None


def read_statuses(state: Engine, names: Sequence[str]) -> list[Status]:
    stored = read_cursors(state, [f"polled/{name}" for name in names]).values()
    known = {each.name: each for each in (msgspec.json.decode(s, type=Status) for s in stored)}
    return [known.get(name, Status(name)) for name in names]


def note_poll(state: Engine, name: str, now: int, error: Exception | None = None) -> None:
    """A failure is logged when it begins, and not at each turn after that."""
    [status] = read_statuses(state, [name])
    if error is None:
        status = Status(name, to_datetime(now))
    elif status.error != str(error):
        log.warning("Polling %s failed: %s", name, error)
        status.error = str(error)
    write_cursors(state, {f"polled/{name}": msgspec.json.encode(status).decode()})
