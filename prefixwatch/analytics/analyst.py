"""Keeps the verdicts in step with the records, redoing only the time that new records touch."""

import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.metadata import version
from itertools import pairwise

from sqlalchemy import func, select

from prefixwatch.analytics.diagnosis.seen import AFTER_LONG_TTL
from prefixwatch.analytics.judge import Judge, Judged
from prefixwatch.analytics.prices import OwnRate
from prefixwatch.analytics.rollups import roll_up
from prefixwatch.analytics.stability import WINDOW
from prefixwatch.analytics.templates.detection import Founded
from prefixwatch.analytics.templates.names import mark_calls, read_names
from prefixwatch.analytics.templates.patterns import read_patterns, store_patterns
from prefixwatch.analytics.worker import WorkerJudge
from prefixwatch.core.clock import DAY, HOUR, MINUTE, Clock, wall_clock
from prefixwatch.core.rules import rules_for
from prefixwatch.store import Store
from prefixwatch.store.cursors import read_cursors, write_cursors
from prefixwatch.store.facts import mark_all_as_new
from prefixwatch.store.functions import between
from prefixwatch.store.history import copies_outside, read_records, split_points
from prefixwatch.store.tables.facts import arrivals, records
from prefixwatch.store.tables.verdicts import misses, verdicts

REWIND = 15 * MINUTE
"""A record up to this late is handled from memory. A later one has its surroundings replayed."""

_JOIN_GAP = 4 * HOUR
_IDS_PER_DELETE = 5000


@dataclass
class _Stretch:
    since: int
    until: int
    arrivals: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class _Position:
    """The times from which the judge can go on without a replay."""

    earliest: int
    latest: int
    reach: int


class Analyst:
    def __init__(
        self,
        store: Store,
        own_rates: Sequence[OwnRate] = (),
        *,
        clock: Clock = wall_clock,
        in_worker: bool = False,
        records_per_step: int = 50_000,
    ) -> None:
        self._database = store.records
        self._state = store.state
        self._names: dict[str, str] = {}
        self._clock = clock
        self._judge = WorkerJudge(own_rates) if in_worker else Judge(own_rates)
        self._records_per_step = records_per_step
        self._position: _Position | None = None
        self._has_work = False
        self._lock = threading.Lock()
        self._closing = threading.Event()
        _redo_if_basis_changed(store, own_rates)

    def pending_records(self) -> int:
        [(count,)] = self._database.rows(select(func.sum(arrivals.c.records)))
        return int(count or 0)

    def catch_up(self) -> None:
        """Return once every record that is stored now has its verdict."""
        with self._lock:
            self._has_work = True
            while self._has_work and not self._closing.is_set():
                self._has_work = False
                for stretch in self._stretches():
                    self._redo(stretch)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Hold analysis while stored rows are copied or changed. It then forgets what it knew."""
        with self._lock:
            self._position = None
            yield

    def rebuild(self) -> None:
        with self.paused():
            mark_all_as_new(self._database)
        self.catch_up()

    def close(self) -> None:
        """Stop after the current step. What is left is taken up again at the next start."""
        self._closing.set()
        with self._lock:
            if isinstance(self._judge, WorkerJudge):
                self._judge.close()

    def _stretches(self) -> list[_Stretch]:
        column = arrivals.c
        waiting = self._database.rows(
            select(column.time, column.until, column.id, column.records).order_by(column.time)
        )
        if not waiting:
            return []
        # Where most records are new, as after an import, one pass is quicker than many.
        span = between(records, waiting[0][0], max(last for _, last, _, _ in waiting) + 1)
        [(stored,)] = self._database.rows(select(func.count()).where(span))
        is_mostly_new = stored <= 2 * sum(count for *_, count in waiting)
        stretches: list[_Stretch] = []
        for since, last, arrival, _ in waiting:
            if not stretches or (since > stretches[-1].until + _JOIN_GAP and not is_mostly_new):
                stretches.append(_Stretch(since, last + 1))
            stretches[-1].until = max(stretches[-1].until, last + 1)
            stretches[-1].arrivals.append(arrival)
        return stretches

    def _redo(self, stretch: _Stretch) -> None:
        since, until = stretch.since, stretch.until
        for copies in copies_outside(self._database, since, until):
            times = copies["time"].to_pylist()
            since, until = min(since, *times), max(until, max(times) + 1)

        # A call bears on the verdicts within `reach` of it, and those depend on as much again.
        reach = self._reach(since, until)
        wanted = range(since - reach, until + reach)
        end = wanted.stop + reach
        floor = min(until, self._clock()) - REWIND
        position, self._position = self._position, None
        # Another replica may have renamed a template.
        names = read_names(self._state)
        if position is None or names != self._names:
            position, self._names = None, names
            self._judge.know(names, read_patterns(self._state))
        if position and position.reach == reach and position.earliest <= since <= position.latest:
            start, floor = since, max(floor, position.earliest)
            self._judge.rewind(start, floor)
        else:
            start, floor = wanted.start - reach - REWIND, max(floor, since - REWIND)
            self._judge.reset(floor)

        if self._replay(start, end, wanted):
            with self._database.writing() as writer:
                for first in range(0, len(stretch.arrivals), _IDS_PER_DELETE):
                    done = stretch.arrivals[first : first + _IDS_PER_DELETE]
                    writer.delete(arrivals, arrivals.c.id.in_(done))
            self._position = _Position(floor, end, reach)

    def _replay(self, start: int, end: int, wanted: range) -> bool:
        """Judge a range in steps and store the wanted verdicts. False if it was cut short."""
        rolled = wanted.start

        def store(judged: Judged, since: int, until: int) -> None:
            nonlocal rolled
            if judged.founded.patterns:
                self._keep(judged.founded)
            with self._database.writing() as writer:
                fresh = max(since, wanted.start), min(until, wanted.stop)
                writer.replace(verdicts, between(verdicts, *fresh), judged.verdicts)
                writer.replace(misses, between(misses, *fresh), judged.misses)
                writer.upsert(verdicts, judged.amended)
                # Hours that no later call can amend are rolled up on the way.
                settled = min(until - (end - wanted.stop), wanted.stop)
                if until == end or settled >= rolled + HOUR:
                    roll_up(writer, rolled, settled)
                    rolled = settled

        points = split_points(self._database, start, end, self._records_per_step)
        # Each step is stored while the next is judged.
        with ThreadPoolExecutor(1) as storing:
            stored = storing.submit(lambda: None)
            for since, until in pairwise(points):
                if self._closing.is_set():
                    return False
                rows = read_records(self._database, since, until)
                judged = self._judge.advance(rows, since, until, wanted)
                stored.result()
                stored = storing.submit(store, judged, since, until)
            stored.result()
        return True

    def _keep(self, founded: Founded) -> None:
        """Store new patterns, and have the calls that were judged without them judged again."""
        for template, since in founded.displaced.items():
            shown_as = template and self._names.get(template, template)
            self._has_work |= mark_calls(self._database, shown_as, since - DAY)
        store_patterns(self._state, founded.patterns)

    def _reach(self, since: int, until: int) -> int:
        """The longest time for which a call near this range is remembered."""
        column = records.c
        # With the split unreported, only the fingerprint can tell that a write is long.
        maybe_long = (column.cache_write_long > 0) | (
            column.cache_write_long.is_(None) & column.fingerprint.is_not(None)
        )
        models = self._database.rows(
            select(column.model)
            .where(between(records, since - DAY, until + DAY), column.cache_write > 0, maybe_long)
            .distinct()
        )
        ttls = (rules_for(model).long_ttl for (model,) in models)
        return max([WINDOW, *(ttl + AFTER_LONG_TTL for ttl in ttls if ttl)])


def _redo_if_basis_changed(store: Store, own_rates: Sequence[OwnRate]) -> None:
    """Verdicts follow the prices and the code that made them."""
    rates = (rate.model_dump_json() for rate in own_rates)
    basis = " ".join([version("prefixwatch"), version("genai-prices"), *rates])
    if read_cursors(store.state, ["analysis"]).get("analysis") != basis:
        mark_all_as_new(store.records)
        write_cursors(store.state, {"analysis": basis})
