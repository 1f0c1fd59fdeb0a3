"""200 clients, each sending one record at a time with a token, and waiting until it is on disk."""

import asyncio
import json
import os
import statistics
import time
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from prefixwatch.core.clock import to_datetime, wall_clock
from tests.support.processes import run, served
from tests.support.records import record

CLIENTS = 200
SECONDS = 10


def main():
    with (
        TemporaryDirectory() as data,
        served(PREFIXWATCH_DATA=data, PREFIXWATCH_REQUIRE_TOKENS="true") as service,
    ):
        environment = os.environ | {"PREFIXWATCH_DATA": data}
        token = run("tokens", "create", "app", "--scope", "ingest", env=environment).stdout.strip()
        cpu, start = cpu_seconds(service.process), time.perf_counter()
        waits = asyncio.run(load(urlsplit(service.url), token))
        took, cpu = time.perf_counter() - start, cpu_seconds(service.process) - cpu
        stats = json.loads(run("stats", "--json", env=environment).stdout)
    assert stats["total"]["requests"] == len(waits)
    percentiles = statistics.quantiles(waits, n=100)
    print(f"{len(waits) / took:,.0f} requests/s")
    print(f"Latency: median {percentiles[49]:.0f} ms, p99 {percentiles[98]:.0f} ms")
    print(f"CPU of the serving process: {1e6 * cpu / len(waits):.0f} µs a request")


async def load(address, token):
    """On bare sockets, since an HTTP library would take more CPU than the service does."""
    waits, ids, end = [], count(), time.perf_counter() + SECONDS
    head = f"POST /v1/usage HTTP/1.1\r\nHost: {address.netloc}\r\nAuthorization: Bearer {token}\r\n"

    async def client():
        reader, writer = await asyncio.open_connection(address.hostname, address.port)
        while (sent := time.perf_counter()) < end:
            now = to_datetime(wall_clock()).isoformat()
            body = json.dumps([record(id=str(next(ids)), time=now, template="support")])
            writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
            assert b'"accepted":1' in await reader.readuntil(b"}")
            waits.append(1000 * (time.perf_counter() - sent))
        writer.close()

    await asyncio.gather(*(client() for _ in range(CLIENTS)))
    return waits


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
