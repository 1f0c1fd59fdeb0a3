"""Opens the store that many replicas share: ClickHouse for records, PostgreSQL for state."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from sqlalchemy import Engine, create_engine, func, make_url, select
from sqlalchemy.exc import ArgumentError, OperationalError

from prefixwatch import migrations
from prefixwatch.store import Store
from prefixwatch.store.errors import StoreError
from prefixwatch.store.leases import PostgresLeases, lock_number

# A machine that vanishes closes no connection. These have both ends notice within about 30 s.
_KEEP_ALIVE = {
    "connect_timeout": 10,
    "keepalives_idle": 15,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "options": "-c tcp_keepalives_idle=15 -c tcp_keepalives_interval=5 -c tcp_keepalives_count=3",
}


@contextmanager
def open_cluster(
    clickhouse_url: str, postgres_url: str, cluster: str | None = None
) -> Iterator[Store]:
    try:
        from prefixwatch.store.clickhouse.database import ClickHouseDatabase

        state = _engine(postgres_url)
    except ModuleNotFoundError:
        raise StoreError(
            "ClickHouse and PostgreSQL need the cluster extra. "
            'In your clone of Prefixwatch, run: pip install ".[cluster]"'
        ) from None
    with ExitStack() as stack:
        stack.callback(state.dispose)
        records = stack.enter_context(closing(ClickHouseDatabase(clickhouse_url, cluster)))
        try:
            with state.begin() as gate:
                # Replicas that start together upgrade one at a time.
                gate.execute(select(func.pg_advisory_xact_lock(lock_number("upgrade"))))
                migrations.upgrade_state(state)
                records.migrate()
        except OperationalError as error:
            raise StoreError(f"cannot use PostgreSQL: {str(error.orig).splitlines()[0]}") from None
        except migrations.NewerFormat as error:
            raise StoreError(f"the cluster's data {error}") from None
        yield Store(records, state, stack.enter_context(closing(PostgresLeases(state))))


def _engine(url: str) -> Engine:
    try:
        parsed = make_url(url).set(drivername="postgresql+psycopg")
    except (ArgumentError, ValueError):
        raise StoreError(
            "`postgres_url` must read like postgresql://user:password@host/name"
        ) from None
    options = {name: value for name, value in _KEEP_ALIVE.items() if name not in parsed.query}
    return create_engine(parsed, pool_pre_ping=True, connect_args=options)
