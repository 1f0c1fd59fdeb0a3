"""Ingest and `stats` through the HTTP API of a real `prefixwatch serve`.

`PREFIXWATCH_BENCH_RECORDS` sets the size, 10 million by default.
"""

import os
import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from benchmarks.traffic import batches
from tests.support.processes import served


def main():
    count = int(os.environ.get("PREFIXWATCH_BENCH_RECORDS", 10_000_000))
    with TemporaryDirectory() as scratch:
        data = os.environ.get("PREFIXWATCH_BENCH_KEEP", scratch)
        with (
            served(PREFIXWATCH_DATA=data) as service,
            httpx.Client(base_url=service.url, timeout=None) as client,
        ):
            waited, start = 0, time.perf_counter()
            for usage, outcomes in batches(count):
                sent = time.perf_counter()
                client.post("/v1/usage", content=usage).raise_for_status()
                waited += time.perf_counter() - sent
                client.post("/v1/tasks", content=outcomes).raise_for_status()
            assert client.get("/v1/stats").json()["total"]["requests"] == count
            print(f"{count:,} records, acknowledged on disk: {count / waited:,.0f}/s")
            print(f"Made, sent and analysed: {count / (time.perf_counter() - start):,.0f}/s")
            for query in ("", "since=7d", "by=day", "by=tag:release", "template=template-3"):
                times = [timed(client, f"/v1/stats?wait=false&{query}") for _ in range(20)]
                print(
                    f"stats {query or 'by template':20} median {statistics.median(times):4.0f} ms"
                )
        size = sum(path.stat().st_size for path in Path(data).iterdir())
        print(f"Disk: {size / count:.0f} bytes a record")


def timed(client, path):
    start = time.perf_counter()
    client.get(path).raise_for_status()
    return 1000 * (time.perf_counter() - start)
