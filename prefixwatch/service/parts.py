"""The parts of a running Prefixwatch, opened and closed together."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

from prefixwatch.analytics.analyst import Analyst
from prefixwatch.analytics.buckets.book import BucketBook
from prefixwatch.analytics.replicas import ReplicaAnalyst
from prefixwatch.collector.intake import Intake
from prefixwatch.core.clock import Clock, wall_clock
from prefixwatch.service.settings import Settings
from prefixwatch.service.settings.cluster import Cluster
from prefixwatch.service.settings.general import General
from prefixwatch.service.settings.polls import Polls
from prefixwatch.store import Store
from prefixwatch.store.cluster import open_cluster
from prefixwatch.store.folder import open_folder


@dataclass(frozen=True)
class Service:
    settings: Settings
    store: Store
    intake: Intake
    analyst: Analyst
    buckets: BucketBook
    clock: Clock
    url: str | None
    """Where it listens. `None` when a command works on the data folder directly."""


@contextmanager
def open_service(
    settings: Settings, *, url: str | None = None, clock: Clock = wall_clock, wait: float = 0
) -> Iterator[Service]:
    general, cluster = settings[General], settings[Cluster].target()
    kind = ReplicaAnalyst if cluster else Analyst
    with (
        open_cluster(*cluster) if cluster else open_folder(general.data, wait) as store,
        closing(kind(store, general.prices, clock=clock, in_worker=url is not None)) as analyst,
        closing(Intake(store.records, clock)) as intake,
    ):
        buckets = BucketBook(store, general.prices, settings[Polls].usage_labels)
        yield Service(settings, store, intake, analyst, buckets, clock, url)
