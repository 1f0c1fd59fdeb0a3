"""Keeps a real service busy, stops it rudely, and compares what it kept with what it promised."""

import json
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import httpx
from sqlalchemy import select

from prefixwatch.service.connection import in_process
from prefixwatch.service.parts import open_service
from prefixwatch.service.settings import Settings
from prefixwatch.store.tables.facts import records
from tests.support.processes import served, wait_for
from tests.support.records import record, total

BATCH_SIZES = (1, 1, 20, 400)


class Sender:
    """Like a real one, it sends a batch until it is acknowledged, then moves its cursor."""

    def __init__(self, number, size):
        self.cursor = f"import/{number:032x}"
        self.acknowledged = 0
        self.marked = 0
        self.in_doubt = False
        self._number, self._size = number, size

    def ids(self, batches):
        return [f"{self._number}-{n}" for n in range(batches * self._size)]

    def send_next(self, client):
        first = self.acknowledged * self._size
        rows = [
            record(n / self._size, id=f"{self._number}-{n}", cache_write=n % 7)
            for n in range(first, first + self._size)
        ]
        receipt = client.post("/v1/usage", content=json.dumps(rows)).raise_for_status().json()
        # A batch is stored whole or not at all, and only one that was in doubt can be a repeat.
        assert receipt["accepted"] == self._size or (
            self.in_doubt and receipt["duplicates"] == self._size
        )
        self.acknowledged, self.in_doubt = self.acknowledged + 1, False

    def run(self, url):
        """Until the service fails a request. Gives the error."""
        with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
            try:
                while True:
                    self.send_next(client)
                    mark = {self.cursor: str(self.acknowledged)}
                    client.post("/v1/cursors", json=mark).raise_for_status()
                    self.marked = self.acknowledged
            except httpx.HTTPError as error:
                self.in_doubt = True
                return error


def new_senders():
    return list(map(Sender, count(), BATCH_SIZES))


def check_cursors(url, senders):
    names = [sender.cursor for sender in senders]
    stored = httpx.post(f"{url}/v1/cursors/read", json=names, timeout=120, trust_env=False).json()
    for sender in senders:
        assert sender.marked <= int(stored.get(sender.cursor, 0)) <= sender.acknowledged


def stop_under_load(senders, random, stop=signal.SIGKILL):
    with served() as service, ThreadPoolExecutor(len(senders)) as pool:
        check_cursors(service.url, senders)
        before = senders[-1].acknowledged
        running = [pool.submit(sender.run, service.url) for sender in senders]
        try:
            wait_for(lambda: senders[-1].acknowledged > before)
            time.sleep(random.uniform(0, 3))  # Long enough to fall inside analysis too.
        finally:
            service.process.send_signal(stop)
        status = service.process.wait(120)
        for sender in running:
            assert isinstance(sender.result(), httpx.TransportError)
    return status


def audit(senders):
    """The numbers of acknowledged records: in all, lost, and doubled."""
    promised = {id for sender in senders for id in sender.ids(sender.acknowledged)}
    with open_service(Settings({})) as service, in_process(service) as api:
        # The stored rows themselves, since analysis would merge a doubled one away.
        stored = Counter(id for (id,) in service.store.records.rows(select(records.c.id)))
        assert total(api)["requests"] == len(stored)
    return len(promised), len(promised - stored.keys()), stored.total() - len(stored)


def peak_megabytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) >> 10
