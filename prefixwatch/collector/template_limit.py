"""Caps the number of template names, since each is a row in every table and chart."""

import threading

from sqlalchemy import select

from prefixwatch.collector.rows import BadRow
from prefixwatch.core.clock import DAY, HOUR
from prefixwatch.store.database import Database
from prefixwatch.store.tables.facts import records

MAX_TEMPLATES = 50_000

_IN_USE_FOR = 30 * DAY


class TemplateLimit:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._names: set[str] = set()
        self._counted_at: int | None = None
        self._lock = threading.Lock()

    def admit(self, name: str | None, now: int) -> None:
        if name is None or name in self._names:
            return
        with self._lock:
            is_full = len(self._names) >= MAX_TEMPLATES
            if self._counted_at is None or (is_full and now > self._counted_at + HOUR):
                self._names, self._counted_at = self._in_use(now), now
            if len(self._names) >= MAX_TEMPLATES and name not in self._names:
                raise BadRow(
                    f"`template`: {MAX_TEMPLATES:,} names are in use, which is the limit. "
                    "Name the prompt, and put ids in `conversation` or `task`"
                )
            self._names.add(name)

    def _in_use(self, now: int) -> set[str]:
        recent = (records.c.time >= now - _IN_USE_FOR) & records.c.template.is_not(None)
        query = select(records.c.template).where(recent).distinct()
        return {name for (name,) in self._database.rows(query)}
