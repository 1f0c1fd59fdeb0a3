"""Sends what the spool holds, and backs off while the service cannot take it."""

import gzip
import random
import time
from collections import Counter
from contextlib import suppress
from queue import Empty

import msgspec

from prefixwatch.client.export.link import Link, Unreachable
from prefixwatch.client.export.spool import Spool
from prefixwatch.client.export.threads import SimpleQueue
from prefixwatch.client.guard import Guard, warn_once

Waiter = SimpleQueue[bool]
"""Is told whether everything was delivered."""

INTERVAL = 1.0
_LONGEST_BACKOFF = 10.0
_IDLE = 15.0
"""How often an idle process looks for what others left."""
_NEVER_TAKEN = (400, 413, 422)


class _Receipt(msgspec.Struct):
    rejected: list[msgspec.Raw] = []


class Sender:
    def __init__(self, link: Link, spool: Spool) -> None:
        self._link, self._spool = link, spool
        self._wakes: SimpleQueue[Waiter | None] = SimpleQueue()
        self._not_before = 0.0
        self._failures = 0
        self._busy_since: float | None = None
        self._took = 0.0
        self.counts: Counter[str] = Counter()

    def wake(self, waiter: Waiter | None = None) -> None:
        """There is something to send: soon, or at once for a waiter."""
        self._wakes.put(waiter)

    def is_stalled(self, seconds: float) -> bool:
        """Whether waiting this long for delivery would most likely be in vain."""
        now, since = time.monotonic(), self._busy_since
        slowest = max(0 if since is None else now - since, self._took if self._failures else 0)
        return slowest >= seconds * 0.9 or self._not_before > now + seconds

    def run(self) -> None:
        waiters: list[Waiter] = []
        due = earliest = time.monotonic()
        while True:
            with suppress(Empty):
                while True:
                    waiter = self._wakes.get(timeout=max(0, due - time.monotonic()))
                    waiters += [waiter] if waiter else []
                    due = max(self._not_before, 0 if waiter else min(due, earliest))
            finished = self._send_all()
            now = time.monotonic()
            earliest = now + self._pause()
            due = max(self._not_before, now + _IDLE if finished else earliest)
            if waiters and not finished and (not self._failures or self._not_before > now):
                due = max(self._not_before, now + 0.02)
                del waiters[:-1000]
                continue
            while waiters:
                waiters.pop().put(finished)

    def _pause(self) -> float:
        if not self._failures:
            return INTERVAL
        backoff = min(_LONGEST_BACKOFF, INTERVAL * 1.5 ** min(self._failures - 1, 10))
        return backoff * _jitter.uniform(0.5, 1)

    def _send_all(self) -> bool:
        with Guard("sending records"):
            try:
                finished = self._spool.drain(self._send)
            except Unreachable as error:
                if not self.counts["outages"]:
                    warn_once(
                        f"cannot deliver records to {self._link.address} ({error}). "
                        "They are kept and sent later; `prefixwatch doctor` tells more."
                    )
                self.counts["outages"] += not self._failures
            else:
                self._failures = 0
                return finished
        self._failures += 1
        return False

    def _send(self, route: str, lines: bytes) -> None:
        self._busy_since = start = time.monotonic()
        try:
            reply = self._link.request(f"/v1/{route}", gzip.compress(lines, 1))
        finally:
            self._busy_since, self._took = None, time.monotonic() - start
        rows = len(list(filter(None, lines.split(b"\n"))))
        if reply.status in _NEVER_TAKEN:
            rejected = rows
        elif reply.status >= 300:
            self._not_before = time.monotonic() + reply.retry_after
            hint = ": check PREFIXWATCH_TOKEN" if reply.status in (401, 403) else ""
            raise Unreachable(f"HTTP {reply.status}{hint}")
        else:
            rejected = 0
            with suppress(msgspec.DecodeError):
                rejected = len(msgspec.json.decode(reply.body, type=_Receipt).rejected)
        self.counts.update(sent=rows - rejected, rejected=rejected)
        if rejected:
            warn_once("the service rejected some records; `prefixwatch.delivery()` counts them")


# Not the shared generator, whose sequence the app may have seeded.
_jitter = random.SystemRandom()
