import gzip
import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pytest

from prefixwatch.collector import intake, template_limit
from prefixwatch.collector.batch import MAX_BYTES, MAX_ROWS
from prefixwatch.core.clock import DAY
from prefixwatch.service import admission
from tests.support.asgi import client_of
from tests.support.load import peak_megabytes
from tests.support.processes import served, wait_for
from tests.support.records import MODEL, iso, record, send, total


@pytest.fixture
def client(service):
    with client_of(service) as opened:
        yield opened


@pytest.fixture
def slow_disk(service, monkeypatch):
    """Commits wait until the event is set."""
    release, add = threading.Event(), intake.add_records
    monkeypatch.setattr(intake, "add_records", lambda *given: release.wait(60) and add(*given))
    yield release
    release.set()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_oversized_bodies_are_refused_within_a_cap_on_memory_and_time():
    half = MAX_BYTES // 2 - 8
    bodies = [
        (gzip.compress(bytes(64 << 20), 1) * 64, 413, "64 MiB"),
        (gzip.compress(b"1\n" * half, 1), 413, "200,000 rows"),
        (gzip.compress(b"[%b{}]" % (b"{}," * (half // 2)), 1), 413, "200,000 rows"),
        (gzip.compress(b"[%b1]" % (b"1," * half), 1), 400, "not a list of JSON objects"),
        (gzip.compress(b"[" * half, 1), 400, "nested too deeply"),
        (gzip.compress(b'{"usage":[%b[]]}' % (b"[]," * (half // 2)), 1), 200, "at most 2 MiB"),
        ((bytes(1 << 20) for _ in range(100)), 413, "64 MiB"),
        (bytes(MAX_BYTES + 1), 413, "64 MiB"),
    ]
    with served() as service, httpx.Client(base_url=service.url, trust_env=False) as client:
        idle = peak_megabytes(service.process)
        for body, status, reason in bodies:
            reply = client.post("/v1/usage", content=body, timeout=60)
            assert (reply.status_code, reason in reply.text) == (status, True), reply.text
        assert client.post("/v1/cursors/read", json=[[]] * 3_000_000).status_code == 413
        assert peak_megabytes(service.process) - idle < 300
        assert client.post("/v1/usage", json=[record()], timeout=60).json()["accepted"] == 1


def test_a_batch_of_the_largest_length_is_taken_and_one_more_row_is_not(client):
    row = json.dumps(record())
    for rows, status in ((MAX_ROWS, 200), (MAX_ROWS + 1, 413)):
        assert client.post("/v1/usage", content=f"[{','.join([row] * rows)}]").status_code == status


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"template": "t" * 513}, "`template`: expected `str` of length <= 512"),
        ({"tags": dict.fromkeys(map(str, range(33)), "")}, "`tags`: expected `object` of length"),
        ({"uncached": 10**30}, "`uncached`"),
        ({"time": "9999-12-31T23:59:59-23:00"}, "in the future"),
    ],
)
def test_a_row_past_a_limit_is_rejected_by_name(client, fields, reason):
    receipt = client.post("/v1/usage", json=[record(**fields), record()]).json()
    assert receipt["accepted"] == 1 and reason in receipt["rejected"][0]["error"]


def test_template_names_are_capped_until_old_ones_fall_out_of_use(api, service, clock, monkeypatch):
    monkeypatch.setattr(template_limit, "MAX_TEMPLATES", 2)
    send(api, [record(template="a"), record(template="b")])
    rows = [json.dumps(record(1, template=name)).encode() for name in "ca"]
    with closing(intake.Intake(service.store.records, clock)) as restarted:
        receipt = restarted.submit_usage(rows).result()
        assert receipt.accepted == 1 and "2 names are in use" in receipt.rejected[0].error
        clock.now += DAY
        assert restarted.submit_usage(rows).result().rejected == []


@pytest.mark.parametrize(
    ("module", "limit", "value"),
    [
        (intake, "MAX_WAITING_BYTES", 1),
        (admission, "MAX_REQUESTS", 1),
        (admission, "MAX_HELD_BYTES", 200),
    ],
)
def test_overload_gets_429_and_passes(
    client, api, service, slow_disk, monkeypatch, module, limit, value
):
    monkeypatch.setattr(module, limit, value)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(client.post, "/v1/usage", json=[record(0), 1])
        wait_for(lambda: service.intake.tally.rejected)
        refused = client.post("/v1/usage", json=[record(1)])
        assert client.get("/healthz").is_success
        slow_disk.set()
    assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
    assert first.result().json()["accepted"] == total(api)["requests"] == 1
    assert client.post("/v1/usage", json=[record(1)]).json()["accepted"] == 1


def test_rejections_are_counted_and_listed_without_the_rows_text(client):
    private = {"time": iso(0), "model": MODEL, "uncached": "private", "tags": {"private": 1}}
    client.post("/v1/usage", json=[record(), record(), private, private])
    client.post("/v1/tasks", content=b"[private")
    reply = client.get("/v1/rejections")
    tally = reply.json()
    assert (tally["accepted"], tally["duplicates"], tally["rejected"]) == (1, 1, 3)
    assert [(r["kind"], r["rows"]) for r in tally["rejections"]] == [("tasks", 1), ("usage", 2)]
    assert "`uncached`" in reply.text and "private" not in reply.text
