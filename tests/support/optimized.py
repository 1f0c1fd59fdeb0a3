"""Sends a workload through the real Anthropic SDK to the simulated provider, in simulated time."""

from contextlib import contextmanager
from types import SimpleNamespace

import anthropic

from prefixwatch.client import call, driver
from prefixwatch.core.clock import SECOND
from prefixwatch.core.wire.anthropic import FORMAT
from prefixwatch.demo.provider import SimulatedProvider
from tests.support.loopback import Answer, loopback
from tests.support.records import START
from tests.support.simulation import Bill


@contextmanager
def simulated_host(monkeypatch, refuses=lambda body: None):
    """`refuses` gives the error message for a request that is to get a 400."""
    cache, host = SimulatedProvider(), SimpleNamespace(seconds=0, bill=Bill())

    def answer(received):
        body = received.json()
        if why := refuses(body):
            return Answer({"type": "error", "error": {"message": why}}, 400)
        message = cache.respond(body, START + int(host.seconds * SECOND))
        host.bill.add(FORMAT.read_usage(message["usage"]), body["model"])
        return Answer(message)

    def play(client, calls):
        for host.seconds, body in calls:
            client.messages.create(**body)
        return host.bill

    for module in (call, driver):
        monkeypatch.setattr(
            module, "time", SimpleNamespace(time=lambda: START / SECOND + host.seconds)
        )
    with loopback(answer) as server:
        host.url, host.received, host.play = server.url, server.received, play
        host.client = lambda: anthropic.Anthropic(base_url=server.url, api_key="dummy")
        yield host
