from random import Random

import pytest

from prefixwatch.demo.prose import prose
from prefixwatch.demo.provider import SimulatedProvider
from tests.support.records import at, record, request, send, simulate, text, total

RULES = prose(Random(1), 3000)


def waste(api):
    figures = total(api)
    return figures["wasted_writes"], figures["wasted_write_tokens"]


def test_a_write_is_pending_until_its_ttl_has_run_out(api, clock):
    send(api, [record(cache_write=3000, cache_write_long=1000)])
    seen = []
    for seconds in (300, 301, 3601):
        clock.now = at(seconds)
        seen.append((*waste(api), total(api)["wasted_write_cost"]))
    assert seen == [(0, 0, 0), (0, 2000, 0.0075), (1, 3000, 0.0135)]


@pytest.mark.parametrize(
    ("reader", "wasted"),
    [
        (record(299, cache_read=2500), (0, 0)),
        (record(301, cache_read=2500), (1, 2000)),
        (record(10, cache_read=2499), (1, 2000)),
        (record(10, cache_read=2500, scope="other"), (1, 2000)),
        (record(10, cache_read=2500, model="claude-opus-4-6"), (1, 2000)),
    ],
)
def test_with_counts_alone_only_an_equal_read_in_time_counts(api, reader, wasted):
    send(api, [record(cache_read=500, cache_write=2000), reader])
    assert waste(api) == wasted
    assert total(api)["wasted_estimated"] is True


def test_of_parallel_writes_one_gets_the_credit(api):
    provider, body = SimulatedProvider(), request([text(RULES, "5m")])
    calls = [simulate(provider, seconds, body) for seconds in (0, 0.1, 0.2, 5, 6)]
    send(api, calls)
    assert waste(api) == (2, 2 * calls[0].cache_write)
    assert total(api)["wasted_estimated"] is False


def test_a_partly_read_write_wastes_only_its_tail(api):
    provider = SimulatedProvider()
    first = simulate(provider, 0, request([text(RULES, "5m")], text("A" * 800, "5m")))
    second = simulate(provider, 9, request([text(RULES, "5m")], text("B" * 800)))
    send(api, [first, second])
    assert waste(api) == (0, first.cache_write - second.cache_read)


def test_a_read_of_another_prompt_of_equal_length_gives_no_credit(api):
    provider = SimulatedProvider()
    steady, other = (request([text(start + RULES, "5m")]) for start in "AB")
    calls = [simulate(provider, *call) for call in ((0, steady), (5, other), (10, steady))]
    send(api, calls)
    assert waste(api) == (1, calls[1].cache_write)
    assert total(api, until="2026-09-07T09:00:01Z")["wasted_writes"] == 0


def mixed_traffic(random):
    """Chats that pause past either TTL, and cold fan-outs, over two prompts."""
    for chat in range(150):
        seconds = random.uniform(0, 60_000)
        system = [text(random.choice("AB") + RULES, random.choice(("5m", "1h")))]
        turns = []
        for turn in range(random.randint(1, 6)):
            question = f"{chat}.{turn} " + prose(random, random.randint(30, 900))
            for twin in range(random.choice((1, 1, 1, 4))):
                yield seconds + twin / 10, request(system, *turns, text(question, "5m"))
            turns += [text(question), text(prose(random, 100))]
            seconds += random.choice((5, 40, 200, 400, 4000))


@pytest.mark.parametrize("seed", range(3))
def test_waste_agrees_with_the_simulated_providers_books(api, clock, seed):
    provider = SimulatedProvider()
    calls = sorted(mixed_traffic(Random(seed)), key=lambda call: call[0])
    send(api, [simulate(provider, *call) for call in calls])
    for clock.now in (at(calls[-1][0] + 1), at(10**6)):
        writes, tokens = waste(api)
        assert tokens == pytest.approx(provider.wasted_tokens(clock.now), rel=0.01)
        assert writes == pytest.approx(provider.wasted_writes(clock.now), rel=0.01)
