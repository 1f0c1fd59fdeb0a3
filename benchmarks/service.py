"""Ingest and reads through the HTTP API of a real `prefixwatch serve`, as its store grows.

`PREFIXWATCH_BENCH_RECORDS` sets the size, 10 million by default. `PREFIXWATCH_BENCH_KEEP` names a
data folder to fill and keep.
"""

import os
import statistics
import threading
import time
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import httpx
import msgspec
import pyarrow as pa

from benchmarks.phoenix import megabytes
from benchmarks.traffic import BATCH, batches
from prefixwatch.core.clock import MINUTE
from tests.support.processes import served

STAGE = 1_000_000
LIVE_BATCH, LIVE_PAUSE = 100, 0.1
READS = (
    *(
        f"stats?{query}"
        for query in ("", "since=7d", "by=day", "by=tag:release", "template=template-3")
    ),
    *("findings?", "findings?since=7d", "report?format=html"),
)


def bare_seconds(bodies):
    """Decoding the batches, and appending each to a DuckDB table with no key."""
    with TemporaryDirectory() as folder, duckdb.connect(f"{folder}/bare.duckdb") as database:
        start = time.perf_counter()
        for number, (usage, _) in enumerate(bodies):
            database.register("batch", pa.Table.from_pylist(msgspec.json.decode(usage)))
            into = "INSERT INTO records" if number else "CREATE TABLE records AS"
            database.execute(f"{into} SELECT * FROM batch")
        return time.perf_counter() - start


def fill(client, process, count):
    print("Stored    Acknowledged/s  Analysed/s  Time over bare DuckDB  Memory, MB")
    made, stored = batches(count), 0
    while bodies := list(islice(made, STAGE // BATCH)):
        waited, start, size = 0, time.perf_counter(), min(STAGE, count - stored)
        for usage, outcomes in bodies:
            sent = time.perf_counter()
            client.post("/v1/usage", content=usage).raise_for_status()
            waited += time.perf_counter() - sent
            client.post("/v1/tasks", content=outcomes).raise_for_status()
        stored += size
        assert client.get("/v1/stats?by=provider").json()["total"]["requests"] == stored
        took = time.perf_counter() - start
        memory = megabytes(process.pid)
        paces = f"{size / waited:14,.0f}{size / took:12,.0f}"
        print(f"{stored:10,}{paces}{took / bare_seconds(bodies):22.1f}x{memory:12,.0f}")


def send_live(url, done):
    with httpx.Client(base_url=url, timeout=None) as client:
        for seed in range(1, 10**9):
            [(usage, _)] = batches(LIVE_BATCH, MINUTE, seed=seed)
            client.post("/v1/usage", content=usage).raise_for_status()
            if done.wait(LIVE_PAUSE):
                return


def read(client):
    print(f"While up to {LIVE_BATCH / LIVE_PAUSE:,.0f} records a second come in: median, p95")
    done = threading.Event()
    sender = threading.Thread(target=send_live, args=(client.base_url, done))
    sender.start()
    try:
        for path in READS:
            times = [timed(client, f"/v1/{path}&wait=false") for _ in range(40)]
            slow = statistics.quantiles(times, n=20)[-1]
            print(f"{path.rstrip('?'):28}{statistics.median(times):6.0f}{slow:6.0f} ms")
    finally:
        done.set()
        sender.join()


def timed(client, path):
    start = time.perf_counter()
    client.get(path).raise_for_status()
    return 1000 * (time.perf_counter() - start)


def main():
    count = int(os.environ.get("PREFIXWATCH_BENCH_RECORDS", 10_000_000))
    with TemporaryDirectory() as scratch:
        data = os.environ.get("PREFIXWATCH_BENCH_KEEP", scratch)
        with (
            served(PREFIXWATCH_DATA=data) as service,
            httpx.Client(base_url=service.url, timeout=None) as client,
        ):
            if client.get("/v1/latest").json()["last_record"] is None:
                fill(client, service.process, count)
            read(client)
        size = sum(path.stat().st_size for path in Path(data).iterdir())
        print(f"Disk: {size / count:.0f} bytes a record")
