from contextlib import closing
from random import Random

import clickhouse_connect
import httpx
import msgspec
import pytest
from sqlalchemy import select

from prefixwatch import migrations
from prefixwatch.core.discovery import modules_of
from prefixwatch.service.connection import in_process
from prefixwatch.service.parts import open_service
from prefixwatch.service.settings import Settings, SettingsError
from prefixwatch.store.clickhouse import dialect
from prefixwatch.store.cluster import open_cluster
from prefixwatch.store.errors import StoreError
from prefixwatch.store.leases import PostgresLeases
from prefixwatch.store.move import copy_store
from prefixwatch.store.tables import RECORDS, key_of
from tests.analytics.test_analyst import traffic
from tests.support.cluster import clickhouse_over_http
from tests.support.processes import served, wait_for
from tests.support.records import iso, record, send

OUTCOMES = [{"task": f"task{n}", "success": n % 3 > 0, "time": iso(n)} for n in range(8)]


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
