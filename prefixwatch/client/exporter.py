"""Turns exchanges into records and sends them, away from the caller's thread."""

import atexit
import logging
import queue
import threading
import time
import urllib.request
from contextlib import suppress
from functools import cache

import msgspec

from prefixwatch.core.exchange import Exchange, records_of
from prefixwatch.core.fingerprint import Fingerprinter

log = logging.getLogger("prefixwatch")

_exporters: list["Exporter"] = []


class Exporter:
    def __init__(self, url: str, secret: str | None) -> None:
        self._url = url.rstrip("/") + "/v1/usage"
        self._fingerprinter = Fingerprinter(secret)
        self.queue: queue.Queue[tuple[Exchange, bytes]] = queue.Queue(1000)
        threading.Thread(target=self._send_forever, name="prefixwatch", daemon=True).start()

    def add(self, exchange: Exchange, request: bytes) -> None:
        with suppress(queue.Full):
            self.queue.put_nowait((exchange, request))

    def _send_forever(self) -> None:
        while True:
            exchange, request = self.queue.get()
            try:
                exchange.request = msgspec.json.decode(request)
                body = msgspec.json.encode(records_of(exchange, self._fingerprinter))
                urllib.request.urlopen(self._url, body, timeout=5).close()
            except Exception as error:
                log.warning("a record was not delivered: %s", type(error).__name__)
            self.queue.task_done()


@cache
def exporter_for(url: str, secret: str | None) -> Exporter:
    _exporters.append(Exporter(url, secret))
    return _exporters[-1]


@atexit.register
def flush(timeout: float = 5) -> bool:
    """Wait until the calls made so far have been sent. False if time ran out."""
    deadline = time.monotonic() + timeout
    while any(exporter.queue.unfinished_tasks for exporter in _exporters):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.005)
    return True
