"""Analysis on a store that several replicas share."""

import time
from collections.abc import Sequence

from sqlalchemy import select

from prefixwatch.analytics.analyst import Analyst
from prefixwatch.analytics.prices import OwnRate
from prefixwatch.core.clock import Clock
from prefixwatch.store import Store
from prefixwatch.store.tables.facts import arrivals

_POLL_SECONDS = 0.2


class ReplicaAnalyst(Analyst):
    """The replica that holds the lease analyses. The others wait, or take over if it dies."""

    def __init__(
        self, store: Store, own_rates: Sequence[OwnRate], *, clock: Clock, in_worker: bool
    ) -> None:
        super().__init__(store, own_rates, clock=clock, in_worker=in_worker)
        self._leases = store.leases
        self._term: int | None = None

    def catch_up(self) -> None:
        awaited = None
        while (term := self._leases.term("analysis")) is None:
            waiting = set(self._database.rows(select(arrivals.c.id)))
            awaited = waiting if awaited is None else awaited & waiting
            if not awaited or self._closing.is_set():
                return
            time.sleep(_POLL_SECONDS)
        if term != self._term:
            with self._lock:
                # Another replica may have analysed since, so what is remembered is out of date.
                self._term, self._position = term, None
        super().catch_up()
