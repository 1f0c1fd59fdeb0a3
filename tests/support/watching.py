"""A stand-in for the service that keeps what the hooks export, and isolation for their state."""

import gzip
import json
from contextlib import contextmanager

import prefixwatch
from prefixwatch.client import guard
from prefixwatch.client.export import exporter
from prefixwatch.client.sdks import patching
from tests.support.loopback import loopback


def rows_in(requests, route="usage"):
    bodies = [gzip.decompress(each.body) for each in requests if each.path == f"/v1/{route}"]
    return [json.loads(line) for body in bodies for line in body.splitlines() if line]


@contextmanager
def fresh_hooks(monkeypatch):
    """Start with no exporter and no `watch_all`. Yields the errors that the hooks swallow."""
    swallowed = []
    monkeypatch.setattr(exporter, "_exporters", {})
    monkeypatch.setattr(patching, "everywhere", None)
    monkeypatch.setattr(guard, "_said", set())
    monkeypatch.setattr(guard, "swallow", lambda doing, error: swallowed.append(error))
    yield swallowed
    if swallowed:
        raise swallowed[0]


@contextmanager
def exported(monkeypatch):
    """Yields a function that flushes, and gives the rows sent so far to a route."""
    with fresh_hooks(monkeypatch) as swallowed, loopback() as service:
        monkeypatch.setenv("PREFIXWATCH_URL", service.url)

        def rows(route="usage"):
            assert prefixwatch.flush(30)
            return rows_in(service.received, route)

        rows.swallowed, rows.received = swallowed, service.received
        yield rows
        prefixwatch.flush(30)
