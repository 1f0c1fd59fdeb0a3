import pytest
from apscheduler.schedulers.background import BackgroundScheduler
from sqlalchemy import select

from prefixwatch.core.clock import DAY
from prefixwatch.service.connection import in_process
from prefixwatch.service.jobs import retention
from prefixwatch.service.parts import open_service
from prefixwatch.service.settings import Settings, SettingsError
from prefixwatch.store.deletion import delete_before
from prefixwatch.store.tables import RECORDS
from tests.support.records import START, iso, record, send, total

A_DAY = 86_400


def delete(api, **params):
    return api.request("DELETE", "/v1/records", params=params).json()["records"]


def everything(service):
    return {name: service.store.records.rows(select(t)) for name, t in RECORDS.tables.items()}


def jobs_of(service):
    scheduler = BackgroundScheduler(timezone="UTC")
    retention.schedule(scheduler, service)
    return scheduler.get_jobs()


def test_figures_after_a_deletion_are_as_if_the_tenant_had_never_been(api, service):
    send(api, [record(0, cache_write=2000, tenant="b", task="shared"), record(5, id="x")])
    send(api, [{"task": "shared", "success": True}], "tasks")
    before = api.get("/v1/stats")
    labels = {"tenant": "acme", "task": "acme-1", "template": "acme-bot"}
    send(
        api,
        [
            record(10, cache_read=2000, tenant="acme", task="shared"),
            record(3 * A_DAY, id="x", **labels),
            record(3 * A_DAY + 1, id="x"),
            record(6 * A_DAY, response_id="r", source="hook", **labels),
            record(6 * A_DAY + 1, response_id="r", source="gateway"),
        ],
    )
    send(api, [{"task": "acme-1", "success": True}], "tasks")
    assert delete(api, tenant="acme", dry_run=True) == 3
    assert (total(api)["requests"], total(api)["wasted_writes"]) == (5, 0)

    assert delete(api, tenant="acme") == 3
    assert api.get("/v1/stats", wait=False) == before
    assert "acme" not in repr(everything(service))
    assert delete(api, tenant="acme") == 0


def test_retention_clears_old_days_from_every_table_and_keeps_the_rest(api, service):
    send(api, [record(day * A_DAY, cache_write=9, task=f"t{day}") for day in range(4)])
    send(api, [{"task": f"t{d}", "success": True, "time": iso(d * A_DAY)} for d in (0, 3)], "tasks")
    kept = total(api, since="2026-09-09")
    assert delete_before(service.store.records, START + 2 * DAY + 1) == 2
    assert total(api) == kept and kept["requests"] == 2
    midnight = START + 2 * DAY - START % DAY
    for table in RECORDS.tables.values():
        assert service.store.records.rows(select(table).where(table.c.time < midnight)) == []


def test_nothing_expires_unless_a_period_is_set(service):
    assert jobs_of(service) == []


def test_the_job_keeps_the_period_that_is_set(clock):
    with open_service(Settings({"retention": "2w"}), clock=clock) as service:
        with in_process(service) as api:
            send(api, [record(day * A_DAY) for day in range(30)])
            [job] = jobs_of(service)
            job.func()
            assert total(api)["requests"] == 14
        assert service.analyst.pending_records() == 0


@pytest.mark.parametrize("period", ["6m", "0d", "90"])
def test_a_period_that_could_be_misread_is_refused(period):
    with pytest.raises(SettingsError, match="days or weeks"):
        Settings({"retention": period})
