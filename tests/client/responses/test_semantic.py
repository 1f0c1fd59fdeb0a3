from pathlib import Path

import numpy as np
import pytest

import prefixwatch
from prefixwatch import ResponseCache
from prefixwatch.client.responses.near_miss import difference
from prefixwatch.client.responses.signatures import Signatures, signature_of
from tests.support.sdks import reply_to, said

LINES = Path(__file__).with_name("near_misses.txt").read_text().splitlines()
NEAR_MISSES = [line.split(" | ") for line in LINES if " | " in line]
ASKED = "How do I change the delivery address of my order?"
REWORDED = "How can I update the delivery address of my order, please?"


@pytest.fixture(scope="session")
def model():
    from prefixwatch.client.responses.embedding import OnnxEmbedder

    try:
        return OnnxEmbedder()
    except OSError as error:
        pytest.skip(f"the embedding model could not be downloaded: {error}")


@pytest.fixture
def acme():
    with prefixwatch.tenant("acme"):
        yield


def alike(text):
    """An embedder to which every text means the same."""
    return [1.0, 2.0, 3.0]


@pytest.mark.parametrize(("one", "other"), NEAR_MISSES)
def test_a_near_miss_is_refused_whatever_its_similarity(one, other):
    assert difference(one, other) and difference(other, one)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Which PDFs can I upload?", "Which PDF's can I upload?"),
        ("My export failed, WHY?", "Why has my export failed?"),
        ("I don't know where the invoice is.", "Where is the invoice?"),
        ("My key broke. Can I get a new one?", "My key broke and I need a new key"),
        ("Can I pay using vouchers?", "Can I pay with vouchers?"),
        ("Why has my parcel not come yet?", "Why hasn't my parcel come?"),
        ("Why does it crash when saving a file?", "Why does it crash on saving a file?"),
    ],
)
def test_a_mere_way_of_speaking_is_no_difference(one, other):
    assert difference(one, other) is None


def test_a_rewording_is_served_and_no_near_miss_is(provider, store, model, acme, records):
    cache = ResponseCache("semantic", embedder=model, **store)
    client = provider.client(cache)
    assert [provider.ask(client, text) for text in (ASKED, REWORDED, ASKED)] == [1, 1, 1]
    assert [row.get("served_by") for row in records()] == [None, "semantic", "exact"]
    assert [hit[:2] for hit in cache.semantic_hits] == [(REWORDED, ASKED)]
    for number, (one, other) in enumerate(NEAR_MISSES[:: 10 if store else 1]):
        with prefixwatch.tenant(number):
            assert provider.ask(client, one) != provider.ask(client, other)


def test_everything_but_the_question_must_match_exactly(provider, store, acme):
    cache = ResponseCache("semantic", embedder=alike, **store)
    client = provider.client(cache)
    assert provider.ask(client, ASKED) == 1
    with prefixwatch.tenant("other"):
        assert provider.ask(client, REWORDED) == 2
    assert [
        provider.ask(provider.client(cache, key="other"), REWORDED),
        provider.ask(client, REWORDED, model="claude-haiku-4-5"),
        provider.ask(client, REWORDED, system="Be brief."),
        provider.ask(client, REWORDED, tools=[{"name": "find", "input_schema": {}}]),
        provider.ask(client, messages=said("Hi") + said(REWORDED)),
        provider.ask(client, REWORDED),
    ] == [3, 4, 5, 6, 7, 1]
    cache.purge(tenant="acme")
    assert provider.ask(client, REWORDED) == 8


def test_without_a_tenant_matching_is_only_normalised(provider):
    client = provider.client(ResponseCache("semantic", embedder=alike))
    assert [provider.ask(client, text) for text in (ASKED, REWORDED, ASKED.upper())] == [1, 2, 1]


def test_a_tool_turn_is_only_normalised(provider, acme):
    client = provider.client(ResponseCache("semantic", embedder=alike))
    result = {"type": "tool_result", "tool_use_id": "t", "content": "Found."}
    turns = [[result, {"type": "text", "text": text}] for text in (ASKED, REWORDED, ASKED.upper())]
    assert [provider.ask(client, turn) for turn in turns] == [1, 2, 1]


def test_a_tool_call_is_not_given_to_another_wording(provider, acme):
    def calling(request):
        answer = reply_to(request, str(len(provider.received)))
        return answer._replace(body=answer.body | {"stop_reason": "tool_use"})

    provider.answer, client = calling, provider.client(ResponseCache("semantic", embedder=alike))
    assert [provider.ask(client, text) for text in (ASKED, REWORDED, ASKED)] == [1, 2, 1]


@pytest.mark.parametrize(
    "text", ["Wie ändere ich meine Lieferadresse", "配送先の変更", ASKED + " Thank you." * 60]
)
def test_text_beyond_the_models_window_or_language_is_only_normalised(provider, model, acme, text):
    client = provider.client(ResponseCache("semantic", verify=lambda asked, stored: True))
    assert [provider.ask(client, each) for each in (text, text + "?", text + " ")] == [1, 2, 1]


def test_another_language_needs_the_same_words_or_its_own_check(provider, acme):
    texts = ["Kann ich bar zahlen?", "Kann ich bar zahlen", "Kann ich nicht bar zahlen?"]
    client = provider.client(ResponseCache("semantic", embedder=alike))
    assert [provider.ask(client, text) for text in texts] == [1, 1, 2]
    client = provider.client(ResponseCache("semantic", embedder=alike, verify=lambda a, b: True))
    assert [provider.ask(client, text) for text in texts] == [3, 3, 3]


def test_a_second_cache_finds_rewordings_through_redis(provider, redis_url):
    with prefixwatch.tenant("shared"):
        for text in (ASKED, REWORDED):
            cache = ResponseCache("semantic", embedder=alike, redis=redis_url)
            assert provider.ask(provider.client(cache), text) == 1


def test_signatures_stay_with_their_keys_as_others_are_removed():
    bits = {str(n): np.random.default_rng(n).bytes(64) for n in range(50)}
    signatures = Signatures()
    for key, signature in bits.items():
        signatures.add(key, signature)
    gone = {*list(bits)[::3], "49"}
    for key in gone:
        signatures.discard(key)
    for key, signature in bits.items():
        assert signatures.nearest(signature, 100)[0] == ([] if key in gone else [key])


def test_a_removed_question_no_longer_counts_in_the_crowd():
    signatures, asked = Signatures(), signature_of(bytes(64), ["card", "£", "card"])
    signatures.add("same", asked)
    signatures.add("far", signature_of(b"\xff" * 64, ["card", "lost"]))
    assert signatures.nearest(asked, 100)[1] == (2, 1, {"card": 2, "£": 1})
    signatures.discard("same")
    assert signatures.nearest(asked, 100)[1] == (1, 0, {"card": 1, "£": 0})


@pytest.mark.parametrize(
    ("others", "angle", "is_served"),
    [
        ("What is the weather in zone {}?", 2, True),
        ("What is the weather in zone {}?", 1, False),
        ("Can I cancel order {}?", 2, False),
    ],
    ids=["unlike the rest", "close to the rest", "in the words of the rest"],
)
def test_a_question_much_like_the_stored_ones_must_match_more_closely(
    provider, store, acme, others, angle, is_served
):
    stored, asked = "How do I cancel my order?", "Can I cancel my order, please?"

    def on_a_circle(text):
        turn = {stored: 0, asked: 0.5}.get(text, angle)
        return [np.cos(turn), np.sin(turn)]

    client = provider.client(ResponseCache("semantic", embedder=on_a_circle, **store))
    for number in range(60):
        provider.ask(client, others.format(number))
    assert (provider.ask(client, stored) == provider.ask(client, asked)) is is_served
