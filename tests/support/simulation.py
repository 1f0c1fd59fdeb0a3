"""Runs a workload against the simulated provider, on a simulated clock."""

from collections import Counter, defaultdict, deque

from msgspec.structs import replace

from prefixwatch.client.fixes.optimizer import Optimizer, Target
from prefixwatch.client.fixes.ratios import ratios_for
from prefixwatch.client.labels import Labels
from prefixwatch.core.clock import SECOND, to_datetime
from prefixwatch.core.exchange import fingerprint_of, with_usage
from prefixwatch.core.fingerprint import Fingerprinter
from prefixwatch.core.record import Record
from prefixwatch.core.rules import rules_for
from prefixwatch.core.wire import format_named
from prefixwatch.demo.provider import FIRST_TOKEN, SimulatedProvider
from tests.support.records import at


class Bill(Counter):
    """Tokens by kind, and their `cost` in tokens at the input price."""

    def add(self, usage, model):
        ratios = ratios_for(model, rules_for(model).family)
        read, write, long = usage.cache_read, usage.cache_write or 0, usage.cache_write_long or 0
        self.update(input=usage.uncached + read + write, read=read, write=write, long=long)
        self["cost"] += usage.uncached + read * ratios.read
        self["cost"] += (write - long) * ratios.write + long * ratios.write_long

    @property
    def hit_rate(self):
        return self["read"] / self["input"]


def simulate(calls, options=None, api="anthropic", provider="anthropic", processes=1):
    """With `options`, the calls are optimized, by each of the processes in turn."""
    wire, cache, bill = format_named(api), SimulatedProvider(), Bill()
    optimizers = [Optimizer(options) for _ in range(processes)] if options else []
    running = deque()
    for number, (seconds, request) in enumerate(calls):
        time, model = int(seconds * SECOND), request["model"]
        while running and running[0][0] + FIRST_TOKEN <= time:
            _, optimizer, rewrite, usage = running.popleft()
            optimizer.settle(rewrite, True, usage)
        if optimizers:
            optimizer = optimizers[number % processes]
            rewrite = optimizer.rewrite(request, Target(wire, model, "", provider), Labels(), time)
            request = rewrite.request
        usage = cache.serve(wire.read_prompt(request), model, time)
        bill.add(usage, model)
        if optimizers:
            running.append((time, optimizer, rewrite, usage))
    return bill


def recorded(calls, api="anthropic", **labels):
    """The records of a workload. A call may bring labels of its own, after its request."""
    wire, fingerprinter = format_named(api), Fingerprinter()
    caches, records = defaultdict(SimulatedProvider), []
    for number, (seconds, request, *own) in enumerate(sorted(calls, key=lambda call: call[0])):
        fields = {"id": f"{seconds}/{number}", "duration": 2, **labels, **(own[0] if own else {})}
        model, time = request["model"], at(seconds)
        usage = caches[fields.get("scope")].serve(wire.read_prompt(request), model, time)
        fingerprint = fingerprint_of(request, wire, fingerprinter)
        record = Record(time=to_datetime(time), model=model, uncached=0, fingerprint=fingerprint)
        records += with_usage(replace(record, **fields), usage)
    return records
