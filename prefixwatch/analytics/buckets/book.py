"""Stores buckets, and keeps what is derived from them in step."""

from collections import defaultdict
from collections.abc import Sequence
from importlib.metadata import version

from sqlalchemy import select
from xxhash import xxh3_64_hexdigest

from prefixwatch.analytics.buckets.naming import UsageLabel
from prefixwatch.analytics.buckets.overlaps import without_overlaps
from prefixwatch.analytics.buckets.verdicts import BucketJudge, daily_bills
from prefixwatch.analytics.prices import OwnRate
from prefixwatch.core.bucket import Bucket
from prefixwatch.core.clock import DAY
from prefixwatch.store import Store
from prefixwatch.store.arrow import to_arrow
from prefixwatch.store.buckets import Revision, latest_revisions, revise, revision_of
from prefixwatch.store.cursors import read_cursors, write_cursors
from prefixwatch.store.functions import between, floor_to
from prefixwatch.store.tables.buckets import bills, bucket_verdicts, buckets

_BASIS = "buckets/basis"
_STEP = 16 * DAY
"""So much is derived at a time. No bucket reaches across the end of a UTC day."""


class BucketBook:
    def __init__(
        self, store: Store, own_rates: Sequence[OwnRate] = (), labels: Sequence[UsageLabel] = ()
    ) -> None:
        self._database = store.records
        self._judge = BucketJudge(own_rates, labels)
        self._leases = store.leases
        versions = version("prefixwatch"), version("genai-prices")
        basis = xxh3_64_hexdigest(repr((versions, own_rates, labels)).encode())
        if read_cursors(store.state, [_BASIS]).get(_BASIS) != basis:
            self.rebuild()
            write_cursors(store.state, {_BASIS: basis})

    def add(self, given: Sequence[Bucket], now: int) -> int:
        """Store buckets durably, and say how many were new or revised."""
        parts: defaultdict[tuple[str, str, int], list[Revision]] = defaultdict(list)
        for bucket in given:
            revision = revision_of(bucket, now)
            parts[bucket.provider, bucket.report, revision.time // _STEP].append(revision)
        changed = 0
        for (provider, report, _), part in parts.items():
            days = [revision.time - revision.time % DAY for revision in part]
            changed += self._derive(provider, report, min(days), max(days) + DAY, part)
        return changed

    def rebuild(self) -> None:
        step = floor_to(buckets.c.time, _STEP).label("step")
        parts = select(buckets.c.provider, buckets.c.report, step).distinct()
        for provider, report, since in self._database.rows(parts):
            self._derive(provider, report, since, since + _STEP, [])

    def _derive(
        self, provider: str, report: str, since: int, until: int, given: Sequence[Revision]
    ) -> int:
        with self._leases.alone("buckets"), self._database.writing() as writer:
            latest = latest_revisions(self._database, provider, report, since, until)
            changes = revise(latest, given)
            # Without a transaction, a repeat may be of a bucket whose rows were lost in a crash.
            if changes or not given or not writer.is_atomic:
                views = without_overlaps(latest.values())
                if report == "usage":
                    table, rows = bucket_verdicts, self._judge.verdicts(provider, views)
                else:
                    table, rows = bills, daily_bills(provider, views)
                writer.append(buckets, to_arrow(buckets, changes))
                part = between(table, since, until) & (table.c.provider == provider)
                writer.replace(table, part, to_arrow(table, rows))
        return len(changes)
