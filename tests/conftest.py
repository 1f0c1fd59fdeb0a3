import os
from pathlib import Path

import pytest
from hypothesis import settings

from prefixwatch.service.connection import in_process
from prefixwatch.service.parts import open_service
from prefixwatch.service.settings import Settings
from tests.support.loopback import OFFLINE
from tests.support.records import FakeClock

os.environ.update(OFFLINE)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--cluster", action="store_true", help="also test on ClickHouse + PostgreSQL")


def pytest_generate_tests(metafunc):
    is_about_queries = metafunc.definition.path.parent.name not in ("collector", "otlp")
    is_asked = metafunc.config.getoption("cluster") and is_about_queries
    if is_asked and "store_settings" in metafunc.fixturenames:
        metafunc.parametrize("store_settings", ["embedded", "cluster"], indirect=True)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("PREFIXWATCH_TEST_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"not allowed to skip: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Keep each test away from the developer's own settings, data and cloud accounts."""
    for name in list(os.environ):
        is_setting = name.startswith("PREFIXWATCH_") and not name.startswith("PREFIXWATCH_TEST_")
        if is_setting or name.endswith("_ADMIN_KEY"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("PREFIXWATCH_DATA", str(tmp_path / "data"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def test_data(pytestconfig):
    folder = os.environ.get("PREFIXWATCH_TEST_DATA")
    if not folder or not (pytestconfig.invocation_params.dir / folder).is_dir():
        pytest.skip("PREFIXWATCH_TEST_DATA does not name the folder of recorded calls")
    return Path(pytestconfig.invocation_params.dir / folder)


@pytest.fixture
def clock():
    return FakeClock()


@pytest.fixture(scope="session")
def postgres():
    from tests.support.cluster import postgres_server

    with postgres_server() as url:
        yield url


@pytest.fixture
def cluster(postgres):
    """Settings for an empty ClickHouse and PostgreSQL."""
    from tests.support.cluster import new_databases

    with new_databases(postgres) as values:
        yield values


@pytest.fixture
def store_settings(request):
    """Empty for the embedded store."""
    on_cluster = getattr(request, "param", "embedded") == "cluster"
    return request.getfixturevalue("cluster") if on_cluster else {}


@pytest.fixture
def service(clock, store_settings):
    with open_service(Settings(store_settings), clock=clock) as opened:
        yield opened


@pytest.fixture
def api(service):
    with in_process(service) as connection:
        yield connection
