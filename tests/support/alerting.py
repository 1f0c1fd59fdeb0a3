"""Traffic by its hit rate, and the alert job on a clock that a test turns."""

from contextlib import contextmanager
from random import Random
from types import SimpleNamespace

from prefixwatch.alerts.outbox import deliver
from prefixwatch.core.clock import SECOND
from prefixwatch.service.connection import in_process
from prefixwatch.service.jobs.alerts import evaluator_of
from prefixwatch.service.parts import open_service
from prefixwatch.service.settings import Settings
from prefixwatch.service.settings.alerts import Alerts
from tests.support.loopback import loopback
from tests.support.records import FakeClock, at, record, send

PROMPT = 20_000


def calls(times, hit_rate, template="support", **fields):
    """Each call hits or misses in full. `hit_rate` takes the time, in seconds."""
    random = Random(template)
    for seconds in times:
        counts = "cache_read" if random.random() < hit_rate(seconds) else "uncached"
        yield record(seconds, template=template, **({counts: PROMPT} | fields))


@contextmanager
def alerting(**settings):
    """A service whose alerts and reports go to a webhook."""
    clock = FakeClock(at(0))
    with (
        loopback() as receiver,
        open_service(Settings({"webhook_url": receiver.url} | settings), clock=clock) as service,
        in_process(service) as api,
    ):
        evaluator = evaluator_of(service)

        def delivered():
            deliver(service.store.state, service.settings[Alerts].all_channels(), clock)
            return [each.json() for each in receiver.received]

        def run(rows, since, until):
            """Send the rows as their times come, judge every 30 s, and give all messages."""
            rows = sorted(rows, key=lambda row: row["time"])
            for seconds in range(since, until, 30):
                clock.now = at(seconds)
                now = record(seconds)["time"]
                send(api, [row for row in rows if row["time"] < now])
                rows = [row for row in rows if row["time"] >= now]
                service.analyst.catch_up()
                evaluator.evaluate(clock.now)
                clock.now += SECOND
            return delivered()

        yield SimpleNamespace(api=api, service=service, clock=clock, run=run, delivered=delivered)
