"""Opens the store that many replicas share: ClickHouse for records, PostgreSQL for state."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from sqlalchemy.exc import DBAPIError

from prefixwatch import migrations
from prefixwatch.store import Store
from prefixwatch.store.errors import StoreError
from prefixwatch.store.leases import PostgresLeases
from prefixwatch.store.move import is_unfinished


@contextmanager
def open_cluster(
    clickhouse_url: str, postgres_url: str, cluster: str | None = None, *, to_move: bool = False
) -> Iterator[Store]:
    try:
        from prefixwatch.store.clickhouse.database import ClickHouseDatabase
        from prefixwatch.store.postgres import postgres_engine

        state = postgres_engine(postgres_url)
    except ModuleNotFoundError:
        raise StoreError(
            "ClickHouse and PostgreSQL need the cluster extra. "
            'In your clone of Prefixwatch, run: pip install ".[cluster]"'
        ) from None
    with ExitStack() as stack:
        stack.callback(state.dispose)
        records = stack.enter_context(closing(ClickHouseDatabase(clickhouse_url, cluster)))
        leases = stack.enter_context(closing(PostgresLeases(state)))
        try:
            with leases.alone("upgrade"):  # Replicas may start together.
                migrations.upgrade_state(state)
                records.migrate()
        except DBAPIError as error:
            raise StoreError(f"cannot use PostgreSQL: {str(error.orig).splitlines()[0]}") from None
        except migrations.NewerFormat as error:
            raise StoreError(f"the cluster's data {error}") from None
        if not to_move and is_unfinished(state):
            # Figures would be short, and the move would overwrite any state made meanwhile.
            raise StoreError("a move into the cluster has not finished: run `prefixwatch move`")
        yield Store(records, state, leases)
