"""Checks submitted buckets, and stores the good ones."""

from collections.abc import Sequence

import msgspec

from prefixwatch.analytics.buckets.book import BucketBook
from prefixwatch.collector.receipt import Receipt, Rejection
from prefixwatch.collector.rows import BadRow, Raw, check_time, decode, in_dollars
from prefixwatch.core.bucket import Bucket
from prefixwatch.core.clock import DAY, to_micros

_bucket = msgspec.json.Decoder(Bucket, strict=False)


def take_buckets(book: BucketBook, batch: Sequence[Raw], now: int) -> Receipt:
    buckets, rejected = [], []
    for index, raw in enumerate(batch):
        try:
            buckets.append(_checked(decode(_bucket, raw), now))
        except BadRow as error:
            rejected.append(Rejection(index, str(error)))
    changed = book.add(buckets, now)
    return Receipt(changed, len(buckets) - changed, rejected)


def _checked(bucket: Bucket, now: int) -> Bucket:
    check_time(bucket.start, now)
    start, end = to_micros(bucket.start), to_micros(bucket.end)
    if not start < end <= start - start % DAY + DAY:
        raise BadRow("a bucket must end after it starts, and within the same UTC day")
    for line in bucket.lines:
        in_dollars(line.billed)
    return bucket
