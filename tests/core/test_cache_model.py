from collections import defaultdict

import pytest

from prefixwatch.core.cache_model import CacheModel, prefixes_of
from prefixwatch.core.fingerprint import Fingerprinter
from prefixwatch.core.requests import read_request
from tests.support.records import at, recordings, request, text

LONG = "Be kind. " * 1000


def serve(cache, seconds, body, **options):
    read = read_request(body, "request")
    prefixes = prefixes_of(Fingerprinter()(read.prompt), read.model, **options)
    return cache.serve(prefixes, read.prompt.markers, at(seconds))


def reads(*calls):
    cache = CacheModel()
    return [serve(cache, seconds, body).read > 0 for seconds, body in calls]


@pytest.mark.parametrize(("ttl", "seconds"), [("5m", 300), ("1h", 3600)])
def test_an_entry_lasts_for_its_ttl_from_its_latest_read(ttl, seconds):
    body = request([text(LONG, ttl)])
    times = (0, seconds - 1, 2 * seconds - 2, 3 * seconds)
    assert reads(*((time, body) for time in times)) == [False, True, True, False]


def test_an_entry_cannot_be_read_until_its_response_begins():
    body = request([text(LONG, "5m")])
    assert reads((0, body), (0.5, body), (1.1, body)) == [False, False, True]


def test_a_prefix_under_the_models_minimum_is_not_cached():
    body = request([text(LONG, "5m")], model="claude-haiku-4-5")
    served = serve(CacheModel(), 0, body)
    assert (served.read, served.write, served.uncached > 2000) == (0, 0, True)


@pytest.mark.parametrize(("added", "is_found"), [(19, True), (20, False)])
def test_a_marker_looks_back_twenty_positions(added, is_found):
    turns = [text(f"turn {n}") for n in range(added - 1)]
    first = request(LONG, text("Hi", "5m"))
    second = request(LONG, text("Hi"), *turns, text("End", "5m"))
    assert reads((0, first), (9, second)) == [False, is_found]


def test_tool_choice_loses_the_messages_and_keeps_the_system_text():
    body, cache = request([text(LONG, "5m")], text(LONG, "5m")), CacheModel()
    serve(cache, 0, body)
    assert serve(cache, 9, body | {"tool_choice": {"type": "any"}}).found == 0
    assert serve(cache, 18, body).found == 1


def test_scopes_do_not_share_entries():
    body, cache = request([text(LONG, "5m")]), CacheModel()
    serve(cache, 0, body, scope="a")
    assert serve(cache, 9, body, scope="b").read == 0


def test_an_automatic_cache_needs_no_marker_and_rounds_its_reads():
    def body(question):
        messages = [{"role": "system", "content": LONG}, {"role": "user", "content": question}]
        return {"model": "gpt-4o", "messages": messages}

    cache = CacheModel()
    assert serve(cache, 0, body("Why?")).write == 0
    assert serve(cache, 9, body("How?")).read == 2176


def test_it_predicts_every_call_of_the_real_anthropic_recordings_that_start_cold(test_data):
    """The model is told how many tokens reach the last marker, and says how many are read."""
    by_recording = defaultdict(list)
    for call in recordings(test_data):
        if call["about"]["api"] == "anthropic-messages" and call["expected"]:
            by_recording[call["scope"]].append(call)
    predicted, reported = [], []
    for calls in by_recording.values():
        if calls[0]["expected"]["cache_read"] or not calls[0]["expected"]["cache_write"]:
            continue
        cache = CacheModel()
        for call in calls:
            counts, read = call["expected"], read_request(call, call["scope"])
            cached = counts["cache_read"] + counts["cache_write"]
            fingerprint, tokens = Fingerprinter()(read.prompt), cached + counts["uncached"]
            prefixes = prefixes_of(fingerprint, read.model, tokens=tokens, cached=cached)
            served = cache.serve(prefixes, fingerprint.markers, read.time, delay=0)
            predicted.append((call["scope"], served.read, served.write))
            reported.append((call["scope"], counts["cache_read"], counts["cache_write"]))
    assert predicted == reported
    assert (len(reported), sum(read > 0 for _, read, _ in reported)) == (125, 58)
