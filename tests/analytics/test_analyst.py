from contextlib import contextmanager
from dataclasses import replace
from random import Random
from tempfile import TemporaryDirectory

import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import select

from prefixwatch.analytics.analyst import Analyst
from prefixwatch.analytics.judge import Judge
from prefixwatch.analytics.templates.features import outline_of
from prefixwatch.analytics.templates.patterns import Pattern, store_patterns
from prefixwatch.core.clock import HOUR, SECOND, to_datetime, to_micros
from prefixwatch.core.fingerprint import Fingerprinter
from prefixwatch.core.record import Record
from prefixwatch.core.wire.anthropic import read_prompt
from prefixwatch.demo.provider import SimulatedProvider
from prefixwatch.service.connection import in_process
from prefixwatch.service.parts import open_service
from prefixwatch.service.settings import Settings
from prefixwatch.store.tables.verdicts import verdicts
from tests.support.records import FakeClock, at, record, request, send, simulate, text, total

GAPS = (0, 0.3, 4, 30, 30, 200, 310, 1700, 3500, 3700, 20_000)


def traffic(random):
    """Fingerprinted and bare calls, both TTLs, and copies by id and by response id."""
    provider, seconds, rows = SimulatedProvider(), 0, []
    chats = {name: [] for name in "abc"}
    for number in range(40):
        seconds += random.choice(GAPS)
        name = random.choice("abc")
        system = [text(random.choice("xxxy") * 6000, random.choice(("5m", "1h")))]
        body = request(system, *chats[name], text(f"{name}{number}" * 50, "5m"))
        chats[name] += [text(f"{name}{number}" * 50), text("Done.")]
        labels = {"id": f"id{number % 30}", "source": "hook", "task": f"task{number // 4}"}
        row = simulate(provider, seconds, body, template=random.choice((name, None)), **labels)
        if random.random() < 0.3:
            row.fingerprint = None
        if random.random() < 0.05:
            row.model = "gpt-6.2-sol"
        rows.append(row)
        for _ in range(random.choice((0, 0, 1, 2))):
            shift = random.choice((-3000, -500, -1, 2, 590, 3500)) * SECOND
            origin = random.choice(({}, {"id": f"copy{number}", "source": "proxy"}))
            time = to_datetime(to_micros(row.time) + shift)
            rows.append(
                msgspec.structs.replace(row, time=time, output=random.randrange(99), **origin)
            )
    return rows


def pattern_of(letter):
    outline = outline_of(Fingerprinter()(read_prompt(request(letter * 6000))))
    return Pattern(letter, f"prompt-{letter}", frozenset(outline.in_order()))


@contextmanager
def fresh(records_per_step):
    clock = FakeClock()
    with (
        TemporaryDirectory() as folder,
        open_service(Settings({"data": folder}, environment=False), clock=clock) as service,
    ):
        # Which rare prompts become templates may depend on the order, so they are given.
        store_patterns(service.store.state, map(pattern_of, "xy"))
        analyst = Analyst(service.store, clock=clock, records_per_step=records_per_step)
        service = replace(service, analyst=analyst)
        with in_process(service) as api:
            yield service, api


def numbers(service, api):
    stats = api.get("/v1/stats", per="hour")
    rows = service.store.records.rows(select(verdicts).order_by(verdicts.c.time, verdicts.c.digest))
    return stats, rows


@settings(max_examples=12)
@given(seed=st.integers(0, 10**6), lateness=st.sampled_from((60, 900, 10**6)))
def test_order_batching_and_repeats_change_no_number(seed, lateness):
    random = Random(seed)
    rows: list[Record] = traffic(random)
    with fresh(records_per_step=10**6) as (service, api):
        send(api, rows)
        expected = numbers(service, api)

    rows += random.sample(rows, 10)
    rows.sort(key=lambda row: row.time.timestamp() + random.uniform(0, lateness))
    with fresh(records_per_step=random.choice((15, 1000))) as (service, api):
        while rows:
            size = random.randint(1, 14)
            send(api, rows[:size])
            del rows[:size]
            service.analyst.catch_up()
        assert numbers(service, api) == expected
        api.post("/v1/rebuild")
        assert numbers(service, api) == expected


def test_a_late_record_redoes_only_its_own_stretch_of_time(api, monkeypatch):
    send(api, [record(hour * 3600, cache_write=2000) for hour in range(100)])
    assert total(api)["wasted_writes"] == 100
    ranges, advance = [], Judge.advance

    def spy(judge, rows, since, until, wanted):
        ranges.append((since, until))
        return advance(judge, rows, since, until, wanted)

    monkeypatch.setattr(Judge, "advance", spy)
    send(api, [record(50 * 3600 + 9, cache_read=2000)])
    assert total(api)["wasted_writes"] == 99
    late = at(50 * 3600)
    assert all(late - 3 * HOUR < since < until < late + 3 * HOUR for since, until in ranges)


def test_without_waiting_the_answer_says_what_is_pending(api):
    send(api, [record(0), record(1)])
    answer = api.get("/v1/stats", wait=False)
    assert (answer["total"]["requests"], answer["pending_records"]) == (0, 2)
