import gzip
import json
import struct

import msgspec
import pytest

from prefixwatch.core.fingerprint import HASH_BYTES, Fingerprinter, pack
from prefixwatch.core.prompt import Kind, Prompt
from prefixwatch.demo.provider import SimulatedProvider
from prefixwatch.service.connection import ApiError
from tests.support.records import record, request, send, simulate, text, total

LONG = "".join(f"Rule {n}: be kind to every customer.\n" for n in range(300))


def traffic(api, body, gap, calls=30, template="support"):
    provider = SimulatedProvider()
    send(api, [simulate(provider, n * gap, body(n), template=template) for n in range(calls)])


def asking(ttl):
    return lambda n: request([text(LONG, ttl)], text(f"Question {n}"))


def whatif(api, **params):
    [row] = api.get("/v1/whatif", **params)["templates"]
    return row, {scenario["name"]: scenario for scenario in row["scenarios"]}


def test_a_healthy_template_is_left_as_it_is(api):
    traffic(api, asking("5m"), gap=20)
    row, scenarios = whatif(api)
    assert (row["recommended"], row["saving"], row["agreement"]) == ("As sent", 0, 1)
    assert scenarios["As sent"]["input_cost"] == row["reported"]["input_cost"]
    assert scenarios["No caching"]["saving"] == pytest.approx(-total(api)["saved"])


def test_the_long_ttl_is_recommended_at_the_cost_that_it_then_has(api):
    traffic(api, asking("5m"), gap=40 * 60)
    row, scenarios = whatif(api)
    assert row["recommended"] == "1h TTL"
    traffic(api, asking("1h"), gap=40 * 60, template="changed")
    changed, _ = whatif(api, template="changed")
    assert scenarios["1h TTL"]["input_cost"] == changed["reported"]["input_cost"]


def test_calls_too_rare_for_any_ttl_should_not_be_cached(api):
    traffic(api, asking("5m"), gap=3 * 3600)
    assert whatif(api)[0]["recommended"] == "No caching"


def test_an_unmarked_prompt_is_told_where_to_put_a_marker(api):
    traffic(api, asking(None), gap=20)
    assert whatif(api)[0]["recommended"] == "Mark system[0], 5m TTL"


def test_a_marker_on_a_clock_is_moved_before_it(api):
    traffic(api, lambda n: request([text(LONG), text(f"It is 09:{n:02}", "5m")]), gap=20)
    assert whatif(api)[0]["recommended"] == "Mark system[0], 5m TTL"


def test_a_growing_conversation_is_marked_at_its_end(api):
    def body(n):
        return request([text(LONG, "5m")], *(text(f"{t} " * 300) for t in range(2 * n + 1)))

    traffic(api, body, gap=20, calls=15)
    assert whatif(api)[0]["recommended"] == "Mark system[0] and the conversation, 5m TTL"


def test_keep_alive_calls_are_paid_for_after_the_last_call_too(api):
    traffic(api, asking("5m"), gap=400, calls=10)
    kept = whatif(api, keep_alive="15m")[1]["5m TTL, kept alive for 15m"]
    assert kept["keep_alive_calls"] == 9 + 3
    assert kept["hit_rate"] == pytest.approx(0.9, abs=0.01)


def test_counts_alone_are_enough_to_compare_ttls(api):
    rows = [record(n * 2400, conversation="c", cache_write=9000 + n) for n in range(20)]
    send(api, rows)
    row, _ = whatif(api)
    assert (row["basis"], row["recommended"]) == ("counts", "1h TTL")


def test_an_unpriced_model_gets_hit_rates_and_no_recommendation(api):
    send(api, [record(n, model="house-model", uncached=5000) for n in range(3)])
    row, scenarios = whatif(api)
    assert (row["recommended"], scenarios["As sent"]["input_cost"]) == (None, None)


def test_unreported_reads_are_not_replayed_as_misses(api):
    send(api, [record(n, uncached=5000, cache_read=None) for n in range(3)])
    row, scenarios = whatif(api)
    assert (row["recommended"], row["reported"]["hit_rate"], scenarios) == (None, None, {})


@pytest.mark.parametrize("ttl", ["soon", "0s"])
def test_a_bad_length_is_refused(api, ttl):
    with pytest.raises(ApiError):
        api.get("/v1/whatif", ttl=ttl)


def test_gaps_show_which_ttl_covers_the_calls(api):
    traffic(api, asking("5m"), gap=420, calls=5)
    answer = api.get("/v1/gaps", template="support")
    assert [(b["up_to_seconds"], b["requests"]) for b in answer["buckets"] if b["requests"]] == [
        (600, 4)
    ]
    assert [(ttl["label"], ttl["covered"]) for ttl in answer["ttls"]] == [("5m", 0), ("1h", 1)]


def test_the_prompt_map_points_at_the_changing_line(api):
    traffic(api, lambda n: request([text(f"Hi.\nIt is 09:{n:02}\n{LONG}", "5m")]), gap=20)
    answer = api.get("/v1/prompt-map", template="support")
    [changing] = answer["parts"][0]["changing_lines"]
    assert (changing["line"], changing["looks_like"]) == (2, "timestamp")
    assert sum(part["tokens"] for part in answer["parts"]) == answer["tokens"]
    assert answer["break"] is not None


def test_it_reproduces_the_reuse_of_the_mooncake_conversation_trace(api, test_data):
    empty = Fingerprinter()(Prompt())

    def as_record(number, row):
        ids, tokens = row["hash_ids"], row["input_length"]
        sizes = [min(512, tokens - 512 * n) / 64 for n in range(len(ids))]
        fingerprint = msgspec.structs.replace(
            empty,
            hashes=b"".join(block.to_bytes(HASH_BYTES) for block in ids),
            shapes=bytes(len(ids)),
            sizes=struct.pack(f"<{len(ids)}e", *sizes),
            kinds=bytes([Kind.USER]) * len(ids),
        )
        # The trace's figures let a call read from the one before, even in the same millisecond.
        seconds = row["timestamp"] / 1000 + number / 1e6
        fields = {"model": "kimi", "template": "chat", "time_to_first_token": 0}
        return record(seconds, uncached=tokens, fingerprint=pack(fingerprint), **fields)

    with gzip.open(test_data / "traces/mooncake-conversation.jsonl.gz") as lines:
        send(api, [as_record(number, json.loads(line)) for number, line in enumerate(lines)])
    row, scenarios = whatif(api, ttl=["forever", "5m"], limit=20_000)
    assert row["window"]["requests"] == 12_031
    reuse = [round(100 * scenarios[name]["hit_rate"], 1) for name in ("No expiry", "5m TTL")]
    assert reuse == [37.4, 29.3]
