"""Saved replies of the usage APIs: pages, or the buckets taken out of them."""

from collections.abc import Iterator
from datetime import datetime

import msgspec

from prefixwatch.collector.files import InputFile
from prefixwatch.collector.importers.importer import Found, Importer, Reading
from prefixwatch.collector.importers.json_rows import rows_in
from prefixwatch.collector.polls import anthropic, openai
from prefixwatch.collector.rows import BadRow, convert, decode
from prefixwatch.core.bucket import Bucket, Report
from prefixwatch.core.usage import Json

_object = msgspec.json.Decoder(Json)


def recognises(file: InputFile) -> bool:
    periods = ({"starting_at", "ending_at", "results"}, {"start_time", "end_time", "results"})
    return any(file.has_keys(*keys) for keys in periods)


def read(file: InputFile, reading: Reading) -> Iterator[Found]:
    found: dict[tuple[str, Report, datetime, datetime], tuple[str, Bucket]] = {}
    for place, raw in rows_in(file):
        try:
            page = decode(_object, raw)
            for given in convert(page.get("data", [page]), list[Json]):
                if results := convert(given.get("results"), list[Json]):
                    vendor = anthropic if "starting_at" in given else openai
                    report: Report = "cost" if "amount" in results[0] else "usage"
                    bucket = vendor.read_bucket(report, given)
                    key = bucket.provider, report, bucket.start, bucket.end
                    # A bucket's lines can run over two pages, and a page can be saved twice.
                    known = found.setdefault(key, (place, bucket))[1]
                    known.lines += [line for line in bucket.lines if line not in known.lines]
        except BadRow as error:
            yield place, error
    yield from found.values()


IMPORTER = Importer("saved pages of Anthropic's and OpenAI's usage APIs (JSON)", recognises, read)
