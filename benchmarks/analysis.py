"""Analysis of unlabelled, fingerprinted calls on one core, and the disk that they take."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from msgspec.structs import replace

from prefixwatch.core.clock import DAY, to_datetime, to_micros
from prefixwatch.service.connection import in_process
from prefixwatch.service.parts import open_service
from prefixwatch.service.settings import Settings
from tests.support.faults import FAULTS
from tests.support.simulation import recorded
from tests.support.workloads import OTHERS, agent

COPIES = 100


def workloads():
    """Healthy chats and agents, and most causes of misses. No two copies share a cache."""
    chosen = {name: make for name, (make, _) in FAULTS.items() if name != "cache_key"}
    chosen |= {name: make for name, make in OTHERS.items() if name.startswith("healthy")}
    chosen |= {"agent": agent, "tuned agent": lambda: agent(tuned=True)}
    for number, make in enumerate(chosen.values()):
        yield [replace(r, id=f"{number}/{r.id}", scope=f"{number}") for r in recorded(make())]


def main():
    records = [record for each in workloads() for record in each]
    with TemporaryDirectory() as data:
        settings = Settings({"data": data}, environment=False)
        with open_service(settings) as service, in_process(service) as api:
            for copy in range(COPIES):
                moved = [
                    replace(
                        r,
                        id=f"{copy}/{r.id}",
                        time=to_datetime(to_micros(r.time) + copy * DAY // 2),
                    )
                    for r in records
                ]
                api.send("usage", msgspec.json.encode(moved))
            count, start, cpu = COPIES * len(records), time.perf_counter(), time.process_time()
            service.analyst.catch_up()
            took, cpu = time.perf_counter() - start, time.process_time() - cpu
            print(f"{count:,} calls: {count / took:,.0f}/s, and {count / cpu:,.0f} a CPU second")
            start = time.perf_counter()
            api.send("usage", msgspec.json.encode([replace(records[0], id="late")]))
            service.analyst.catch_up()
            print(f"One record, {COPIES // 2} days late: {time.perf_counter() - start:.2f} s")
        size = sum(path.stat().st_size for path in Path(data).iterdir())
    fingerprints = sum(len(record.fingerprint) for record in records) / len(records)
    print(f"Disk: {size / count:,.0f} bytes a record; a fingerprint averages {fingerprints:,.0f}")
