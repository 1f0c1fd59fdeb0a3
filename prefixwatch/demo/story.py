"""Two simulated weeks. One deploy puts a clock into a system prompt, and a later one fixes it."""

import math
from collections.abc import Iterator
from random import Random
from typing import NamedTuple

import msgspec

from prefixwatch.alerts.policy import Policy
from prefixwatch.alerts.replay import replay
from prefixwatch.alerts.storage import Loaded, save
from prefixwatch.analytics.selection import Selection
from prefixwatch.client.fixes.optimizer import Optimizer, Target
from prefixwatch.client.fixes.options import Options
from prefixwatch.client.labels import Labels
from prefixwatch.core.clock import DAY, HOUR, MINUTE, to_datetime
from prefixwatch.core.exchange import Exchange, records_of
from prefixwatch.core.fingerprint import Fingerprinter
from prefixwatch.core.record import Outcome, Record
from prefixwatch.core.usage import Json
from prefixwatch.core.wire.anthropic import FORMAT
from prefixwatch.demo.apps import APPS, App
from prefixwatch.demo.provider import SimulatedProvider
from prefixwatch.service.connection import Api
from prefixwatch.service.parts import Service

LENGTH = 14 * DAY
BROKEN_APP = "support"
_HOLDOUT = 0.1


class _Call(NamedTuple):
    app: App
    task: str
    time: int
    messages: list[Json]
    answer: str


def deploy_time(now: int) -> int:
    return now - now % DAY - 4 * DAY + 14 * HOUR + 2 * MINUTE


def fix_time(now: int) -> int:
    return now - now % HOUR - 36 * HOUR


def load_story(api: Api, now: int) -> None:
    """Run traffic up to `now` against the simulated provider, and send in its records."""
    calls: list[_Call] = []
    outcomes: list[Outcome] = []
    for app in APPS:
        random = Random(app.name)
        for number, start in enumerate(_task_starts(app, random, now), 1):
            task = f"{app.name}-{number}"
            steps = [_Call(app, task, *step) for step in app.task(random, start)]
            calls += (step for step in steps if step.time < now)
            if steps[-1].time < now:
                success = number * 37 % 100 < 100 * app.success_rate
                outcomes.append(
                    Outcome(task=task, success=success, time=to_datetime(steps[-1].time))
                )
    calls.sort(key=lambda call: call.time)
    api.send("usage", msgspec.json.encode(list(_records(calls, deploy_time(now), fix_time(now)))))
    api.send("tasks", msgspec.json.encode(outcomes))


def keep_past_alerts(service: Service) -> None:
    """Store the alerts that a service would have raised and resolved, had it been running."""
    alerts = replay(service.store.records, Policy(), Selection(), service.clock())
    with service.store.state.begin() as connection:
        save(connection, Loaded({}, {}), [alert for alert in alerts if alert.ended])


def _task_starts(app: App, random: Random, now: int) -> Iterator[int]:
    """Random arrivals, busiest in the afternoon."""
    time = now - LENGTH
    while (time := time + int(random.expovariate(2 * app.tasks_per_day / DAY))) < now:
        busyness = 0.5 + 0.35 * math.cos(2 * math.pi * (time % DAY - 14 * HOUR) / DAY)
        if random.random() < busyness:
            yield time


def _records(calls: list[_Call], deploy: int, fix: int) -> Iterator[Record]:
    provider, fingerprinter = SimulatedProvider(), Fingerprinter()
    optimizer = Optimizer(Options(relocate=True, holdout=_HOLDOUT))
    for app, task, time, messages, answer in calls:
        has_clock = app.name == BROKEN_APP and time >= deploy
        request = app.request(messages, time if has_clock else None)
        rewrite = None
        if has_clock and time >= fix:
            target = Target(FORMAT, app.model, provider="anthropic")
            rewrite = optimizer.rewrite(request, target, Labels(app.name, task), time)
            request = rewrite.request
        response = provider.respond(request, time, answer)
        release = "1.4.3" if time >= fix else "1.4.2" if time >= deploy else "1.4.1"
        exchange = Exchange(
            time=to_datetime(time),
            url="https://api.anthropic.com/v1/messages",
            request=request,
            response=response,
            source="simulated",
            scope="simulated",
            template=app.name,
            conversation=task,
            task=task,
            tags={"team": app.team, "release": release},
        )
        [record] = records_of(exchange, fingerprinter)
        if rewrite:
            optimizer.settle(rewrite, True, FORMAT.read_usage(response["usage"]))
            record.fixes = tuple(sorted(map(str, rewrite.fixes)))
        yield record
