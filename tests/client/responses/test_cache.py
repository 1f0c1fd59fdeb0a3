import asyncio
import socket
import threading
import time
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import anthropic
import pytest

import prefixwatch
from prefixwatch import ResponseCache
from prefixwatch.client.responses import in_redis
from tests.support.loopback import Answer
from tests.support.processes import free_port, wait_for
from tests.support.redis import redis_server
from tests.support.repeats import ask_from_two_processes
from tests.support.sdks import WAYS, reply_to, said

TOOL = {"name": "find", "input_schema": {"type": "object"}}


@pytest.mark.parametrize("way", WAYS, ids=str)
def test_a_hit_is_what_the_sdk_gave_and_is_recorded_apart(way, provider, records):
    cache = ResponseCache("normalized")

    def ask(prompt):
        return way.ask(provider.url, lambda c: prefixwatch.optimize(c, responses=cache), prompt)

    first, *hits = ask("Hi there"), ask("Hi there"), ask(" hi  THERE")
    assert len(provider.received) == 1
    assert hits == [first, first]
    assert [row.get("served_by") for row in records()] == [None, "exact", "normalized"]


def test_nothing_crosses_a_tenant_a_key_or_any_part_of_the_request(provider, store):
    cache = ResponseCache("normalized", **store)
    client = provider.client(cache)

    def inside(label):
        with label:
            return provider.ask(client)

    def ask_every_way():
        return [
            provider.ask(client),
            inside(prefixwatch.tenant("acme")),
            inside(prefixwatch.tenant("Acme")),
            inside(prefixwatch.template("faq")),
            provider.ask(provider.client(cache, key="other")),
            provider.ask(client.with_options(base_url=provider.url + "/eu")),
            provider.ask(client, extra_headers={"x-gateway-user": "u2"}),
            provider.ask(client, extra_query={"region": "eu"}),
            provider.ask(client, model="claude-haiku-4-5"),
            provider.ask(client, system="Be brief."),
            provider.ask(client, system="be brief."),
            provider.ask(client, tools=[TOOL]),
            provider.ask(client, tools=[TOOL], tool_choice={"type": "any"}),
            provider.ask(client, max_tokens=10),
            provider.ask(client, messages=said("A") + said("Hi")),
            provider.ask(client, messages=said("a") + said("Hi")),
        ]

    assert ask_every_way() == ask_every_way() == list(range(1, 17))
    assert provider.ask(client, extra_headers={"traceparent": "00-ab-cd-01"}) == 1


def test_normalising_ignores_only_case_form_and_spacing(provider):
    client = provider.client(ResponseCache("normalized"))
    same = ["Café fix 25?", " CAFÉ\n fix\u00a025? ", unicodedata.normalize("NFD", "café fix 25?")]
    assert [provider.ask(client, text) for text in [*same, "café \ufb01x \uff125?"]] == [1] * 4
    other = ["Cafe fix 25?", "Café fix 2\u2075?", "Café fix 2 5?", "Café fix 25"]
    assert [provider.ask(client, text) for text in other] == [2, 3, 4, 5]
    exact = provider.client(ResponseCache())
    assert [provider.ask(exact, text) for text in ("hi", "Hi", "hi")] == [6, 7, 6]


def test_an_error_is_not_stored(provider, store):
    client, healthy = provider.client(ResponseCache(**store)), provider.answer
    provider.answer = lambda request: Answer({"type": "error"}, 529)
    with pytest.raises(anthropic.APIStatusError):
        provider.ask(client)
    provider.answer = healthy
    assert [provider.ask(client), provider.ask(client)] == [2, 2]


def test_a_stream_that_was_abandoned_is_not_stored(provider):
    client = provider.client(ResponseCache())
    provider.answer = lambda request: reply_to(request, "word " * 100_000)
    with provider.create(client, stream=True) as stream:
        next(stream)
    assert list(provider.create(client, stream=True)) == list(provider.create(client, stream=True))
    assert len(provider.received) == 2


def test_hits_do_not_put_off_expiry(provider, store):
    client = provider.client(ResponseCache(ttl=0.5, **store))
    assert provider.ask(client) == 1
    wait_for(lambda: provider.ask(client) == 2, seconds=20)


def test_purging_takes_a_template_a_tenant_or_everything(provider, store):
    cache = ResponseCache(**store)
    client = provider.client(cache)

    def ask_all():
        for tenant, template in [("a*", "faq"), ("a*", "chat"), ("ab", "faq")]:
            with prefixwatch.tenant(tenant), prefixwatch.template(template):
                yield provider.ask(client)

    assert (list(ask_all()), cache.purge(tenant="a*")) == ([1, 2, 3], 2)
    assert (list(ask_all()), cache.purge(template="faq")) == ([4, 5, 3], 2)
    assert (list(ask_all()), cache.purge()) == ([6, 5, 7], 3)


def test_memory_is_bounded_and_keeps_what_is_used(provider):
    client = provider.client(ResponseCache(max_bytes=3500))
    assert [provider.ask(client, text) for text in "abacadab"] == [1, 2, 1, 3, 1, 4, 1, 5]


def test_only_the_named_templates_are_cached(provider):
    client = provider.client(ResponseCache(templates=["faq"]))
    with prefixwatch.template("faq"):
        assert [provider.ask(client), provider.ask(client)] == [1, 1]
    assert [provider.ask(client), provider.ask(client)] == [2, 3]


def test_shadow_mode_serves_nothing_and_reports_what_would_have_hit(provider, records):
    cache = ResponseCache("normalized", shadow=True)
    client = provider.client(cache)
    assert [provider.ask(client, text) for text in ("hi", "HI", "hi")] == [1, 2, 3]
    assert cache.counts == {"miss": 1, "normalized": 1, "exact": 1}
    assert [(row.get("served_by"), row.get("tags")) for row in records()] == [
        (None, None),
        (None, {"would_hit": "normalized"}),
        (None, {"would_hit": "exact"}),
    ]


def slowed(answer):
    return lambda request: time.sleep(0.3) or answer(request)


def test_identical_calls_in_flight_make_one_provider_call(provider, store):
    provider.answer = slowed(provider.answer)
    client = provider.client(ResponseCache(**store))
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(lambda _: provider.ask(client), range(8))) == [1] * 8

    async def ask_together():
        async with provider.client(ResponseCache(**store), anthropic.AsyncAnthropic) as client:
            await asyncio.gather(*(provider.create(client, "Other") for _ in range(8)))
            await provider.create(client, "Third")
            await provider.create(client, "Third")

    asyncio.run(ask_together())
    assert len(provider.received) == 3


def test_when_the_awaited_call_fails_the_others_go_ahead_together(provider, store):
    together = threading.Barrier(3, timeout=20)

    def answer(request):
        if len(provider.received) == 1:
            return time.sleep(1) or Answer({}, 500)
        together.wait()
        return reply_to(request, "7")

    provider.answer, client = answer, provider.client(ResponseCache(**store))
    with ThreadPoolExecutor(4) as threads:
        calls = [threads.submit(provider.ask, client) for _ in range(4)]
    assert [call.result() for call in calls if not call.exception()] == [7] * 3


def test_a_caller_does_not_wait_for_its_own_unread_stream(provider, store):
    client = provider.client(ResponseCache(max_wait=3600, **store))
    first, second = (provider.create(client, stream=True) for _ in range(2))
    assert len(list(first)) == len(list(second)) == 6


def test_calls_go_to_the_provider_while_redis_is_down(provider, monkeypatch):
    monkeypatch.setattr(in_redis, "_REST_SECONDS", 0)
    port = free_port()
    cache = ResponseCache(redis=f"redis://127.0.0.1:{port}")
    client = provider.client(cache)
    assert [provider.ask(client), provider.ask(client)] == [1, 2]
    with redis_server(port):
        assert [provider.ask(client), provider.ask(client)] == [3, 3]
    assert provider.ask(client) == 4
    with pytest.raises(ConnectionError):
        cache.purge()


def test_a_redis_that_hangs_is_tried_once_and_then_left_alone(provider, monkeypatch):
    monkeypatch.setattr(in_redis, "_REST_SECONDS", 3600)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"redis://127.0.0.1:{silent.getsockname()[1]}"
        client = provider.client(ResponseCache(redis=url))
        assert [provider.ask(client) for _ in range(5)] == [1, 2, 3, 4, 5]
        silent.setblocking(False)
        silent.accept()[0].close()
        with pytest.raises(BlockingIOError):
            silent.accept()


def test_two_processes_share_redis_and_ask_each_question_once(redis_url):
    assert ask_from_two_processes(redis_url, questions=40, requests=240) == 40


@pytest.mark.parametrize("options", [{"match": "fuzzy"}, {"ttl": 0}, {"similarity": 2}])
def test_a_wrong_setting_is_refused_at_once(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        ResponseCache(**options)
