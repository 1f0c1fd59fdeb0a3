"""The templates and sources that the rules are run on."""

from collections.abc import Mapping
from typing import NamedTuple

from prefixwatch.alerts.policy import Limits
from prefixwatch.alerts.rules import Look
from prefixwatch.alerts.series import Ladder, Series
from prefixwatch.alerts.state import Kind, Standing
from prefixwatch.alerts.traffic import CALL_SUMS, Reading, call_slots, source_series
from prefixwatch.store.database import Database


class Subject(NamedTuple):
    kind: Kind
    name: str
    calls: Series
    tasks: Series | None = None
    is_polled: bool = False
    is_covered: bool = True

    def look(self, ladder: Ladder, until: int, limits: Limits, standing: Standing) -> Look:
        tasks = self.tasks.seen_at(ladder, until) if self.tasks else None
        calls = self.calls.seen_at(ladder, until)
        return Look(calls, tasks, limits, standing, self.is_polled, self.is_covered)


def templates(database: Database, reading: Reading, tasks: Mapping[str, Series]) -> list[Subject]:
    slots = call_slots(database, reading)
    return [
        Subject("template", name, Series(CALL_SUMS, rows), tasks.get(name))
        for name, rows in slots.items()
    ]


def sources(database: Database, reading: Reading) -> list[Subject]:
    return [Subject("source", *named) for named in source_series(database, reading).items()]
