from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from random import Random

import clickhouse_connect
import httpx
import msgspec
import psycopg
import pytest
from clickhouse_connect.driver.exceptions import DatabaseError
from sqlalchemy import select

from prefixwatch import migrations
from prefixwatch.core.discovery import modules_of
from prefixwatch.service.connection import ApiError, in_process
from prefixwatch.service.jobs.alerts import evaluator_of
from prefixwatch.service.parts import open_service
from prefixwatch.service.scheduler import _if_held
from prefixwatch.service.settings import Settings, SettingsError
from prefixwatch.store.clickhouse import dialect
from prefixwatch.store.clickhouse.database import ClickHouseDatabase
from prefixwatch.store.cluster import open_cluster
from prefixwatch.store.cursors import read_cursors, write_cursors
from prefixwatch.store.errors import StoreError
from prefixwatch.store.leases import PostgresLeases
from prefixwatch.store.move import copy_store
from prefixwatch.store.tables import RECORDS, key_of
from tests.analytics.test_analyst import traffic
from tests.support.alerting import calls
from tests.support.buckets import bucket, line, put
from tests.support.cluster import clickhouse_over_http
from tests.support.loopback import Answer, loopback
from tests.support.processes import served, wait_for
from tests.support.records import at, iso, record, send, total

OUTCOMES = [{"task": f"task{n}", "success": n % 3 > 0, "time": iso(n)} for n in range(8)]


@pytest.fixture
def service_on_cluster(clock, cluster):
    with open_service(Settings(cluster), clock=clock) as service, in_process(service) as api:
        yield service, api


def answers(api):
    groups = ("template", "model", "task", "day")
    return [api.get("/v1/stats", by=by) for by in groups], api.get("/v1/records")


def test_both_stores_give_the_same_numbers_duplicates_included(clock, cluster):
    rows, found = traffic(Random(7)), []
    for values in ({}, cluster):
        with open_service(Settings(values), clock=clock) as service, in_process(service) as api:
            receipts = [send(api, OUTCOMES * 2, "tasks")]
            for part in (rows[30:], rows[:40], rows):
                receipts.append(send(api, part))
                service.analyst.catch_up()
            found.append((receipts, answers(api)))
    assert found[0] == found[1]
    assert found[0][0][-1].duplicates == len(rows)


def test_the_migrations_give_each_table_the_key_that_the_code_assumes(cluster):
    modules_of("prefixwatch.store.tables")
    with open_cluster(*cluster.values()) as store:
        listing = "SELECT name, sorting_key FROM system.tables WHERE database = currentDatabase()"
        keys = dict(store.records.client.query(listing).result_rows)
        for table in RECORDS.tables.values():
            assert keys[table.name].replace("`", "").split(", ") == key_of(table)
            assert store.records.rows(select(table)) == []


def test_a_deleted_tenants_labels_are_in_no_version_of_any_row(service_on_cluster):
    service, api = service_on_cluster
    own = {"tenant": "acme", "task": "t", "template": "acme-bot", "tags": {"team": "acme-sales"}}
    copy = record(0, template="acme-bot", response_id="r", source="gateway")
    for row in (copy, record(1, response_id="r", source="hook", **own), record(2, **own)):
        send(api, [row, record(template="others")])
        service.analyst.catch_up()
    api.request("DELETE", "/v1/records", params={"tenant": "acme"})
    for name in RECORDS.tables:
        versions = service.store.records.client.query(f"SELECT * FROM {name} SETTINGS final = 0")
        assert "acme" not in repr(versions.result_rows)
    assert [(row["key"], row["requests"]) for row in api.get("/v1/stats")["rows"]] == [
        ("others", 1)
    ]


def test_statements_for_replicated_tables_parse():
    modules_of("prefixwatch.store.tables")
    statements = dialect.statements(migrations.upgrade_script("records", None, dialect.register()))
    creates = [dialect.on_cluster(s, "main") for s in statements if s.startswith("CREATE")]
    assert len(creates) == len(RECORDS.tables) + 1
    with closing(clickhouse_connect.get_client(dsn="chdb://memory")) as engine:
        for statement in creates:
            [[parsed]] = engine.query("SELECT formatQuerySingleLine(%s)", [statement]).result_rows
            assert " ON CLUSTER main " in parsed
            assert "ENGINE = ReplicatedReplacingMergeTree" in parsed


def test_a_job_has_one_holder_until_that_one_is_gone(cluster):
    with open_cluster(*cluster.values()) as store, closing(PostgresLeases(store.state)) as other:
        first = store.leases.term("alerts")
        assert store.leases.term("alerts") == first is not None
        assert other.term("alerts") is None
        assert other.term("report") is not None
        store.leases.close()
        assert wait_for(lambda: other.term("alerts"))
        assert store.leases.term("alerts") is None


def test_two_replicas_take_buckets_at_once_and_lose_none(clock, cluster):
    def add(api, hours):
        for hour in hours:
            put(api, bucket(hour, line(uncached=1000)))

    with ExitStack() as stack, ThreadPoolExecutor() as pool:
        services = [stack.enter_context(open_service(Settings(cluster), clock=clock)) for _ in "ab"]
        apis = [stack.enter_context(in_process(service)) for service in services]
        list(pool.map(add, apis, (range(4), range(4, 8))))
        assert total(apis[0])["uncached"] == 8000


def test_a_moved_store_gives_the_same_answers_and_goes_on(clock, cluster):
    with open_service(Settings({}), clock=clock) as embedded, in_process(embedded) as api:
        send(api, traffic(Random(3)))
        send(api, OUTCOMES, "tasks")
        expected = answers(api)
        with open_cluster(*cluster.values()) as target:
            copy_store(embedded.store, target, lambda *_: None)
            with pytest.raises(StoreError, match="already holds data"):
                copy_store(embedded.store, target, lambda *_: None)
    with open_service(Settings(cluster), clock=clock) as moved, in_process(moved) as api:
        assert answers(api) == expected
        assert send(api, [record(5)]).accepted == 1


def test_replicas_share_records_and_one_takes_over_analysis(cluster, tmp_path):
    with clickhouse_over_http(cluster["clickhouse_url"]) as url:
        shared = {
            "PREFIXWATCH_CLICKHOUSE_URL": url,
            "PREFIXWATCH_POSTGRES_URL": cluster["postgres_url"],
        }

        def counted(replica, *rows):
            httpx.post(f"{replica.url}/v1/usage", content=msgspec.json.encode(rows), timeout=60)
            total = httpx.get(f"{replica.url}/v1/stats", timeout=120).json()["total"]
            return total["requests"], total["wasted_writes"]

        with served(PREFIXWATCH_DATA=str(tmp_path / "a"), **shared) as first:
            assert counted(first, record(0, cache_write=2000)) == (1, 1)
            with served(PREFIXWATCH_DATA=str(tmp_path / "b"), **shared) as second:
                assert counted(second, record(0, cache_write=2000), record(1)) == (2, 1)
                first.process.kill()
                assert counted(second, record(9, cache_read=2000)) == (3, 0)


def test_one_url_without_the_other_is_refused():
    with pytest.raises(SettingsError, match="both"):
        Settings({"postgres_url": "postgresql://127.0.0.1/none"})


def test_a_replica_that_loses_its_lease_in_mid_pass_loses_no_record(clock, cluster, monkeypatch):
    with (
        open_service(Settings(cluster), clock=clock) as old,
        open_service(Settings(cluster), clock=clock) as new,
        in_process(new) as api,
    ):
        advance = old.analyst._judge.advance

        def overtaken(*arguments):
            monkeypatch.setattr(old.analyst._judge, "advance", advance)
            old.store.leases.close()
            send(api, [record(1)])
            assert total(api)["requests"] == 2
            new.store.leases.close()
            return advance(*arguments)

        monkeypatch.setattr(old.analyst._judge, "advance", overtaken)
        send(api, [record(0)])
        old.analyst.catch_up()
        assert total(api)["requests"] == 2


def test_a_replica_that_cannot_reach_clickhouse_gives_up_the_job(cluster):
    def cut_off():
        raise StoreError("ClickHouse is not answering")

    with open_cluster(*cluster.values()) as store, closing(PostgresLeases(store.state)) as other:
        first, kept = store.leases.term("analysis"), store.leases.term("report")
        _if_held(store.leases, "analysis", cut_off)()
        assert other.term("analysis") is not None
        other.release("analysis")
        assert store.leases.term("analysis") not in (first, None)
        assert store.leases.term("report") == kept


def test_a_label_with_nul_stops_no_alert(service_on_cluster):
    service, api = service_on_cluster
    names = ["n\0ul", "n\uffff0ul"]
    rows = [row | {"template": name} for name in names for row in calls(range(300), lambda t: 0)]
    send(api, rows)
    service.analyst.catch_up()
    for seconds in (300, 360, 420):
        evaluator_of(service).evaluate(at(seconds))
    assert {alert["template"] for alert in api.get("/v1/alerts")["alerts"]} == set(names)
    write_cursors(service.store.state, dict(zip(names, names, strict=True)))
    assert read_cursors(service.store.state, names) == dict(zip(names, names, strict=True))


def test_a_cluster_is_not_served_until_a_move_has_finished(clock, cluster):
    def cut_short(*_):
        raise KeyboardInterrupt

    with open_service(Settings({}), clock=clock) as embedded:
        with open_cluster(*cluster.values()) as target, pytest.raises(KeyboardInterrupt):
            copy_store(embedded.store, target, cut_short)
        with pytest.raises(StoreError, match="has not finished"), open_cluster(*cluster.values()):
            pass
        with open_cluster(*cluster.values(), to_move=True) as target:
            copy_store(embedded.store, target, lambda *_: None)
    with open_cluster(*cluster.values()):
        pass


def test_a_write_that_clickhouse_refuses_gets_a_503(service_on_cluster):
    service, api = service_on_cluster
    send(api, [record(0)])
    service.store.records.run("ALTER TABLE records MODIFY SETTING parts_to_throw_insert = 1")
    with pytest.raises(ApiError, match=r"^ClickHouse refused: TOO_MANY_PARTS$"):
        send(api, [record(1)])


def test_a_write_waits_for_the_quorum_of_the_one_before(service_on_cluster, monkeypatch):
    service, api = service_on_cluster
    insert = service.store.records.client.insert_arrow
    refusals = [DatabaseError("busy", code=286, name="UNSATISFIED_QUORUM_FOR_PREVIOUS_WRITE")] * 2

    def busy(*arguments):
        if refusals:
            raise refusals.pop()
        return insert(*arguments)

    monkeypatch.setattr(service.store.records.client, "insert_arrow", busy)
    assert send(api, [record(0)]).accepted == total(api)["requests"] == 1


def test_an_https_url_sends_nothing_in_the_clear():
    with loopback(lambda _: Answer(status=500)) as server, pytest.raises(StoreError):
        ClickHouseDatabase(
            server.url.replace("http://", "https://user:secret@") + "?connect_timeout=1"
        )
    assert server.received == []


@pytest.mark.parametrize(
    ("clickhouse", "state", "problem"),
    [
        ("user:secret@127.0.0.1:1", "postgresql://127.0.0.1:1/none", "must read like"),
        ("chdb://memory", "postgresql://user:a@secret@127.0.0.1:1/none", "%40"),
    ],
)
def test_a_malformed_url_is_refused_without_its_password(clickhouse, state, problem):
    with pytest.raises(StoreError, match=problem) as raised, open_cluster(clickhouse, state):
        pass
    assert "secret" not in str(raised.value)


def test_a_role_that_may_not_create_tables_is_told_so(cluster):
    url = cluster["postgres_url"]
    with psycopg.connect(url) as admin:
        admin.execute("CREATE ROLE guest LOGIN; REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    with (
        pytest.raises(StoreError, match="permission denied"),
        open_cluster(cluster["clickhouse_url"], url.replace("test@", "guest@")),
    ):
        pass
