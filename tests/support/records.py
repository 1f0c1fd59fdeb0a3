"""Builds records and requests around one fixed morning."""

import gzip
import json

import msgspec

from prefixwatch.core.clock import DAY, SECOND, parse_time, to_datetime
from prefixwatch.core.exchange import Exchange, records_of
from prefixwatch.core.fingerprint import Fingerprinter

START = parse_time("2026-09-07T09:00:00Z", now=0)
MODEL = "claude-sonnet-4-6"
"""$3 in, $0.30 read, $3.75 or $6 written and $15 out, per million."""


class FakeClock:
    def __init__(self, now=START + 30 * DAY):
        self.now = now

    def __call__(self):
        return self.now


def at(seconds):
    return START + round(seconds * SECOND)


def iso(seconds):
    return to_datetime(at(seconds)).isoformat()


def record(seconds=0, **fields):
    counts = {"uncached": 10, "cache_read": 0, "cache_write": 0, "output": 0}
    return {"time": iso(seconds), "model": MODEL, **counts, **fields}


def send(api, rows, route="usage"):
    receipt = api.send(route, msgspec.json.encode(list(rows)))
    assert receipt.rejected == []
    return receipt


def total(api, **params):
    return api.get("/v1/stats", **params)["total"]


def text(words, ttl=None):
    """An Anthropic text block, marked if it has a TTL."""
    marker = {"cache_control": {"type": "ephemeral", "ttl": ttl}} if ttl else {}
    return {"type": "text", "text": words, **marker}


def request(system, *turns, **fields):
    """An Anthropic request. Each turn is one block, starting with the user's."""
    messages = [
        {"role": "assistant" if index % 2 else "user", "content": [turn]}
        for index, turn in enumerate(turns or [text("Hello")])
    ]
    return {"model": MODEL, "max_tokens": 100, "system": system, "messages": messages, **fields}


def simulate(provider, seconds, body, **labels):
    """The record of a call to the simulated provider."""
    exchange = Exchange(
        time=to_datetime(at(seconds)),
        url="https://api.anthropic.com/v1/messages",
        request=body,
        response=provider.respond(body, at(seconds)),
        **labels,
    )
    [made] = records_of(exchange, Fingerprinter())
    return made


def recordings(test_data, name="exchanges"):
    with gzip.open(test_data / f"{name}.jsonl.gz") as lines:
        return [json.loads(line) for line in lines]
