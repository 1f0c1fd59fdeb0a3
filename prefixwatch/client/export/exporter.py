"""Makes records of finished calls and spools them, away from the caller's thread."""

import os
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from queue import Empty
from typing import NamedTuple

import msgspec

from prefixwatch.client.export import exits
from prefixwatch.client.export.link import Link, is_loopback
from prefixwatch.client.export.sender import Sender, Waiter
from prefixwatch.client.export.spool import FILE_BYTES, ROUTES, Spool
from prefixwatch.client.export.threads import SimpleQueue, start_thread
from prefixwatch.client.guard import Guard, warn_once
from prefixwatch.client.settings import ClientSettings
from prefixwatch.core.fingerprint import Fingerprinter
from prefixwatch.core.record import Outcome, Record

Work = Callable[[Fingerprinter], Iterable[Record | Outcome]]

MAX_QUEUED_BYTES = 64 << 20
LINGER = 0.2
"""Seconds for which calls are gathered before they are fingerprinted and spooled."""
_HURRY_BYTES = 4 << 20
_OVERHEAD_BYTES = 1024

_encode = msgspec.json.Encoder().encode
_exporters: dict[ClientSettings, "Exporter"] = {}


class Delivery(NamedTuple):
    """What became of this process's records and task outcomes."""

    sent: int
    dropped: int
    """For lack of room in memory or in the spool."""
    rejected: int
    """By the service."""


class Exporter:
    """`add` and `flush` take no lock, so finalizers and signal handlers may call them."""

    def __init__(self, settings: ClientSettings) -> None:
        self.settings = settings
        self.link = Link(settings)
        secret = settings.secret
        if not secret and not is_loopback(settings.url):
            warn_once(
                "set PREFIXWATCH_TOKEN or PREFIXWATCH_HASH_KEY: without a key that they share, "
                "the fingerprints of different processes cannot be compared"
            )
            secret = os.urandom(16).hex()
        self._fingerprinter = Fingerprinter(secret)
        self.reset()

    def reset(self) -> None:
        """Start empty. After a fork, what was queued is the parent's to send."""
        self._queue: SimpleQueue[tuple[Work, int]] = SimpleQueue()
        self._wakes: SimpleQueue[tuple[Waiter, Waiter] | None] = SimpleQueue()
        self._bytes_in = self._bytes_out = self.dropped = 0
        self._is_idle = True
        self._started = threading.Lock()
        self.spool = Spool(self.settings)
        self.sender = Sender(self.link, self.spool)
        self._threads = 0

    def add(self, work: Work, size: int = 0) -> None:
        """Queue work that holds `size` bytes, to be done in the background."""
        if self.settings.disabled:
            return
        queued = self._bytes_in - self._bytes_out
        if queued > MAX_QUEUED_BYTES:
            self._drop(1, "calls finish faster than they can be recorded")
            return
        size += _OVERHEAD_BYTES
        self._bytes_in += size
        self._queue.put((work, size))
        if self._is_idle or queued < _HURRY_BYTES <= queued + size:
            self._is_idle = False
            self._wakes.put(None)
            self.start()
            exits.warn_if_frozen()

    def start(self) -> None:
        if self.settings.disabled or not self._started.acquire(blocking=False):
            return
        exits.flush_before_exit(flush)
        # No thread can be started while the interpreter shuts down.
        with suppress(RuntimeError):
            for name, run in (("recorder", self._run), ("sender", self.sender.run)):
                start_thread(f"prefixwatch-{name}", run)
                self._threads += 1

    def begin_flush(self) -> tuple[Waiter, Waiter]:
        """Two waiters: one is told when all is spooled, the other when it has been sent."""
        spooled, sent = Waiter(), Waiter()
        if self._threads == 2:
            self._wakes.put((spooled, sent))
        else:
            is_empty = self._queue.empty()
            self._record()
            spooled.put(True)
            sent.put(is_empty)
        return spooled, sent

    def _run(self) -> None:
        while True:
            waiters = self._wakes.get()
            if not waiters and self._bytes_in - self._bytes_out < _HURRY_BYTES:
                with suppress(Empty):
                    waiters = self._wakes.get(timeout=LINGER)
            self._is_idle = True
            with Guard("spooling records"):
                self._record()
            self.sender.wake(waiters[1] if waiters else None)
            if waiters:
                waiters[0].put(True)

    def _record(self) -> None:
        batches = {route: bytearray() for route in ROUTES}
        for _ in range(self._queue.qsize()):
            work, size = self._queue.get_nowait()
            with Guard("making a record"):
                for fact in work(self._fingerprinter):
                    route = "tasks" if isinstance(fact, Outcome) else "usage"
                    batches[route] += _encode(fact) + b"\n"
                    if len(batches[route]) >= FILE_BYTES:
                        self._keep(route, batches[route])
            self._bytes_out += size
        for route, batch in batches.items():
            self._keep(route, batch)

    def _keep(self, route: str, batch: bytearray) -> None:
        if batch and not self.spool.add(route, bytes(batch)):
            self._drop(batch.count(b"\n"), "the spool is full")
        batch.clear()

    def _drop(self, rows: int, why: str) -> None:
        self.dropped += rows
        warn_once(f"dropping records, as {why}; `prefixwatch.delivery()` counts them")


def exporter_for(settings: ClientSettings) -> Exporter:
    if settings not in _exporters:
        exporter = _exporters.setdefault(settings, Exporter(settings))
        if exporter.spool.files():
            exporter.start()
    return _exporters[settings]


def flush(timeout: float = 5, *, patient: bool = True) -> bool:
    """Send the records of the calls that have ended, waiting at most `timeout` seconds.

    False if some are still in the spool, from which they are sent later. Unless `patient`,
    it does not wait for a service that is already known to hang.
    """
    deadline = time.monotonic() + timeout
    flushes = [(each.sender, *each.begin_flush()) for each in list(_exporters.values())]

    def told(waiter: Waiter) -> bool:
        with suppress(Empty):
            return waiter.get(timeout=max(0, deadline - time.monotonic()))
        return False

    stalled = [not patient and sender.is_stalled(timeout) for sender, _, _ in flushes]
    results = [
        told(spooled) and not skip and told(sent)
        for (_, spooled, sent), skip in zip(flushes, stalled, strict=True)
    ]
    return all(results)


def delivery() -> Delivery:
    """How many rows this process has sent, and how many were lost."""
    exporters = list(_exporters.values())
    return Delivery(
        sum(each.sender.counts["sent"] for each in exporters),
        sum(each.dropped for each in exporters),
        sum(each.sender.counts["rejected"] for each in exporters),
    )


def _after_fork() -> None:
    for exporter in _exporters.values():
        exporter.reset()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
