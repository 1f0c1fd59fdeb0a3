"""Analysis on a store that several replicas share."""

import time
from collections.abc import Sequence
from contextlib import suppress

from sqlalchemy import select
from sqlalchemy.exc import DBAPIError

from prefixwatch.analytics.analyst import Analyst
from prefixwatch.analytics.prices import OwnRate
from prefixwatch.core.clock import Clock
from prefixwatch.store import Store
from prefixwatch.store.facts import mark_as_new
from prefixwatch.store.tables.facts import arrivals

_POLL_SECONDS = 0.2


class _LeaseLost(Exception):
    """PostgreSQL dropped the lease during a pass, as it does when it restarts."""


class ReplicaAnalyst(Analyst):
    """The replica that holds the lease analyses. The others wait, or take over if it dies."""

    def __init__(
        self, store: Store, own_rates: Sequence[OwnRate], *, clock: Clock, in_worker: bool
    ) -> None:
        super().__init__(store, own_rates, clock=clock, in_worker=in_worker)
        self._leases = store.leases
        self._term: int | None = None

    def catch_up(self) -> None:
        while (term := self._await_turn()) is not None:
            with self._lock:
                if term != self._term:
                    # Another replica may have analysed since, so what is remembered is out of date.
                    self._term, self._position = term, None
            with suppress(_LeaseLost):
                super().catch_up()
                return

    def _await_turn(self) -> int | None:
        """The lease's term, or `None` once its holder has analysed all that was waiting."""
        awaited = None
        while (term := self._leases.term("analysis")) is None:
            waiting = set(self._database.rows(select(arrivals.c.id)))
            awaited = waiting if awaited is None else awaited & waiting
            if not awaited or self._closing.is_set():
                break
            time.sleep(_POLL_SECONDS)
        return term

    def _replay(self, start: int, end: int, wanted: range) -> bool:
        """ClickHouse knows nothing of the lease, so it takes the writes of one who has lost it."""
        try:
            return super()._replay(start, end, wanted)
        finally:
            if not self._is_holder():
                # They may have replaced the newer verdicts of the next holder.
                mark_as_new(self._database, [(wanted.start, wanted.stop - 1, 1)])
                raise _LeaseLost

    def _is_holder(self) -> bool:
        try:
            return self._leases.term("analysis") == self._term
        except DBAPIError:
            return False
