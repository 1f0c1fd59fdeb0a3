"""Opens the embedded store: a data folder that one process holds at a time."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Engine, create_engine, event
from sqlalchemy.exc import DBAPIError

from prefixwatch import migrations
from prefixwatch.store import Store
from prefixwatch.store.durable import DurableDatabase
from prefixwatch.store.errors import StoreError
from prefixwatch.store.leases import SoleHolder
from prefixwatch.store.lock import RECORDS_FILE, STATE_FILE, held


@contextmanager
def open_folder(folder: Path, wait: float = 0) -> Iterator[Store]:
    """Lock the folder, creating and upgrading its databases as needed."""
    with held(folder, wait), ExitStack() as stack:
        state = _open_sqlite(folder / STATE_FILE)
        stack.callback(state.dispose)
        try:
            migrations.upgrade_state(state)
            records = stack.enter_context(closing(DurableDatabase(folder / RECORDS_FILE)))
        except migrations.NewerFormat as error:
            raise StoreError(f"{folder} {error}") from None
        except DBAPIError as error:
            raise StoreError(f"cannot open {folder / STATE_FILE}: {error.orig}") from error
        yield Store(records, state, SoleHolder())


def _open_sqlite(path: Path) -> Engine:
    engine = create_engine(URL.create("sqlite", database=str(path)), connect_args={"timeout": 30})

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        connection.execute("PRAGMA journal_mode=WAL")
        connection.execute("PRAGMA synchronous=FULL")

    return engine
