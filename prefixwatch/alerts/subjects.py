"""The templates and sources that the rules are run on."""

from collections.abc import Mapping
from typing import NamedTuple

from prefixwatch.alerts.policy import Limits
from prefixwatch.alerts.polled import bucket_slots
from prefixwatch.alerts.rules import Look
from prefixwatch.alerts.series import Ladder, Series
from prefixwatch.alerts.state import Kind, Standing
from prefixwatch.alerts.traffic import CALL_SUMS, Reading, call_slots, source_series
from prefixwatch.analytics.buckets.sharing import coverage_within, sharing_of
from prefixwatch.analytics.selection import Selection
from prefixwatch.core.bucket import is_poorly_covered
from prefixwatch.core.clock import DAY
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
    """A template with no records is judged on the provider's buckets."""
    slots, selection = call_slots(database, reading), Selection(reading.since, reading.until)
    sharing = sharing_of(database, selection)

    def is_covered(name: str) -> bool:
        lately = Selection(reading.now - DAY, reading.until, {"template": name})
        share = coverage_within(database, lately, sharing)
        return not is_poorly_covered(share)

    recorded = [
        Subject("template", name, Series(CALL_SUMS, rows), tasks.get(name), False, is_covered(name))
        for name, rows in slots.items()
    ]
    polled = bucket_slots(database, reading, sharing) if sharing.polled else {}
    return recorded + [
        Subject("template", name, Series(CALL_SUMS, rows), is_polled=True)
        for name, rows in polled.items()
        if name not in slots
    ]


def sources(database: Database, reading: Reading) -> list[Subject]:
    return [Subject("source", *named) for named in source_series(database, reading).items()]
