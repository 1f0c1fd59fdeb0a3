import gzip
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from prefixwatch.service.connection import ApiError
from tests.support.records import MODEL, iso, record, send, total

ROWS = [record(0), record(1)]
LINES = "\r\n".join(map(json.dumps, ROWS)).encode()


@pytest.mark.parametrize("body", [json.dumps(ROWS, indent=1).encode(), LINES, gzip.compress(LINES)])
def test_each_framing_is_taken_and_a_repeat_is_a_duplicate(api, body):
    first, second = api.send("usage", body), api.send("usage", body)
    assert (first.accepted, first.duplicates, second.accepted, second.duplicates) == (2, 0, 0, 2)


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        (json.dumps(record(uncached=-1)), "`uncached`: expected `int` >= 0"),
        (json.dumps({"time": iso(0), "uncached": 1}), "missing required field `model`"),
        (json.dumps(record(time="yesterday")), "expected a time such as"),
        (json.dumps(record(time="2099-01-01T00:00:00Z")), "in the future"),
        (json.dumps(record(fingerprint="AAAA")), "`fingerprint` cannot be read"),
        (json.dumps({"time": iso(0), "model": MODEL, "usage": {}, "api": "x"}), "openai-chat"),
        ('{"time": ', "not valid JSON"),
        ("7", "expected `object`"),
    ],
)
def test_a_bad_row_is_named_and_the_others_are_kept(api, row, reason):
    receipt = api.send("usage", f"{json.dumps(ROWS[0])}\n{row}\n{json.dumps(ROWS[1])}".encode())
    [rejection] = receipt.rejected
    assert (rejection.index, total(api)["requests"]) == (1, 2)
    assert reason in rejection.error


def test_the_providers_own_usage_object_is_split_and_clamped(api):
    usage = {"prompt_tokens": 100, "prompt_tokens_details": {"cached_tokens": 128}}
    send(api, [{"time": iso(0), "model": "gpt-4o", "api": "openai-chat", "usage": usage}])
    [stored] = api.get("/v1/records")["records"]
    assert (stored["uncached"], stored["cache_read"], stored["flags"]) == (0, 100, ["clamped"])


def test_a_body_that_unpacks_past_the_limit_is_refused(api):
    with pytest.raises(ApiError, match="at most 64 MiB"):
        api.send("usage", gzip.compress(b" " * (65 << 20), 1))


def test_senders_that_share_a_commit_each_get_their_own_receipt(api):
    with ThreadPoolExecutor(16) as pool:
        receipts = list(pool.map(lambda n: send(api, [record(n), record(-1)]), range(64)))
    assert sum(receipt.accepted for receipt in receipts) == total(api)["requests"] == 65
    assert all(receipt.accepted + receipt.duplicates == 2 for receipt in receipts)
