"""Brings a provider's buckets up to date, going on from where the last pull ended."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import msgspec
from xxhash import xxh3_128_hexdigest

from prefixwatch.collector.destination import Destination
from prefixwatch.collector.polls import anthropic, openai
from prefixwatch.collector.polls.admin_api import AdminApi, PollError
from prefixwatch.collector.polls.premiums import with_premium
from prefixwatch.core.bucket import Bucket, Report
from prefixwatch.core.clock import DAY, to_micros

VENDORS = {vendor.name: vendor for vendor in (anthropic.VENDOR, openai.VENDOR)}

_REVISED_FOR: dict[Report, int] = {"usage": DAY, "cost": 7 * DAY}
"""A UTC day is read again until so long after its end."""
_BATCH_BUCKETS = 168
_BATCH_LINES = 20_000


class _Cursor(msgspec.Struct):
    """Whole UTC days that are stored, and too old to be revised."""

    since: int
    until: int


@dataclass
class Pulled:
    since: int
    """Where reading began."""
    read: int = 0
    changed: int = 0


@dataclass(frozen=True)
class Pull:
    api: AdminApi
    destination: Destination
    now: int
    again: bool = False
    """Read even the days that are settled."""
    on_progress: Callable[[Report, float], None] = lambda report, share: None

    def run(self, since: int) -> dict[Report, Pulled]:
        return {report: self._pull(report, since) for report in self.api.vendor.queries}

    def _pull(self, report: Report, wanted: int) -> Pulled:
        name = f"{self.api.vendor.name}/{report}/{self.api.reader}"
        name = "poll/" + xxh3_128_hexdigest(name.encode())
        settled = _midnight(self.now - _REVISED_FOR[report])
        # Anthropic refuses a cost report that would hold no finished day.
        wanted = _midnight(min(wanted, self.now - DAY))
        cursor = _Cursor(wanted, wanted)
        if stored := self.destination.read_cursors([name]).get(name):
            known = msgspec.json.decode(stored, type=_Cursor)
            # Going on from its end also fills the gap that a long stop has left.
            if known.since <= wanted:
                cursor = known
        pulled = Pulled(min(cursor.until, wanted) if self.again else cursor.until)
        for batch in _batches(self._buckets(report, pulled.since)):
            receipt = self.destination.send("buckets", msgspec.json.encode(batch))
            for rejection in receipt.rejected:
                raise PollError(f"a bucket cannot be stored: {rejection.error}")
            pulled.read += len(batch)
            pulled.changed += receipt.accepted
            reached = to_micros(batch[-1].end)
            cursor.until = max(cursor.until, min(_midnight(reached), settled))
            self.destination.write_cursors({name: msgspec.json.encode(cursor).decode()})
            self.on_progress(report, (reached - pulled.since) / max(self.now - pulled.since, 1))
        return pulled

    def _buckets(self, report: Report, since: int) -> Iterator[Bucket]:
        vendor = self.api.vendor
        buckets = self.api.buckets(report, vendor.queries[report], since)
        for label, query in vendor.premiums.items() if report == "usage" else ():
            buckets = with_premium(buckets, self.api.buckets(report, query, since), label)
        return buckets


def _batches(buckets: Iterator[Bucket]) -> Iterator[list[Bucket]]:
    batch: list[Bucket] = []
    lines = 0
    for bucket in buckets:
        batch.append(bucket)
        lines += len(bucket.lines)
        if len(batch) >= _BATCH_BUCKETS or lines >= _BATCH_LINES:
            yield batch
            batch, lines = [], 0
    if batch:
        yield batch


def _midnight(time: int) -> int:
    return time - time % DAY
