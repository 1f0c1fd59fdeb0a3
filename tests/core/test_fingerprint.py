from prefixwatch.core.fingerprint import Fingerprinter, pack, unpack
from prefixwatch.core.wire.anthropic import read_prompt
from tests.support.records import request, text


def fingerprint(body, secret=None):
    return unpack(pack(Fingerprinter(secret)(read_prompt(body))))


def test_markers_and_the_string_form_do_not_change_a_block():
    plain, marked = fingerprint(request("Rules")), fingerprint(request([text("Rules", "5m")]))
    assert (plain.hashes, plain.static) == (marked.hashes, marked.static)


def test_it_points_at_the_line_that_holds_a_clock():
    first, second = (
        fingerprint(request(f"Be kind.\nRequest 7f3a9c21d4\nIt is {time}.\nBe brief.")).system[0]
        for time in ("09:00", "09:01")
    )
    assert [a != b for a, b in zip(first.hashes, second.hashes, strict=True)] == [
        False,
        False,
        True,
        False,
    ]
    assert [first.looks_like(line) for line in range(4)] == [None, "id", "timestamp", None]


def test_a_change_past_the_first_thousand_tokens_alters_only_the_static_hash():
    first, second = (fingerprint(request("é" * 4000 + end)) for end in "ab")
    assert first.head == second.head
    assert first.static != second.static
    assert first.head != fingerprint(request("é" * 3999 + "a")).head


def test_key_order_changes_the_hash_but_not_the_shape():
    tools = ({"name": "f", "description": "d"}, {"description": "d", "name": "f"})
    first, second = (fingerprint(request("Rules", tools=[tool])) for tool in tools)
    assert first.hashes != second.hashes
    assert first.shapes == second.shapes


def test_another_key_gives_other_hashes_and_says_so():
    first, second = (fingerprint(request("Rules"), secret) for secret in ("one", "two"))
    assert first.key != second.key
    assert first.hashes != second.hashes


def test_it_holds_no_text_and_stays_small():
    system = "\n".join(f"Canary rule {line}" for line in range(1000))
    body = request(system, *(text(f"Canary turn {turn}") for turn in range(199)))
    packed = pack(Fingerprinter()(read_prompt(body)))
    assert b"Canary" not in packed
    assert len(packed) <= 12 * 200 + 1000
