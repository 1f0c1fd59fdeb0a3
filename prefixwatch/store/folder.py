"""Opens the embedded store: a data folder that one process holds at a time."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from sqlalchemy import URL, Engine, create_engine, event

from prefixwatch import migrations
from prefixwatch.store import Store
from prefixwatch.store.database import StoreError
from prefixwatch.store.duck import DuckDatabase


class FolderBusy(StoreError):
    """Another process holds the data folder."""


@contextmanager
def open_folder(folder: Path, wait: float = 0) -> Iterator[Store]:
    """Lock the folder, creating and upgrading its databases as needed."""
    with ExitStack() as stack:
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            stack.enter_context(FileLock(folder / "lock", timeout=wait, thread_local=False))
        except Timeout:
            raise FolderBusy(f"another prefixwatch process is using {folder}") from None
        except OSError as error:
            raise StoreError(f"cannot use {folder} for data: {error.strerror}") from error
        state = _open_sqlite(folder / "state.sqlite")
        stack.callback(state.dispose)
        try:
            migrations.upgrade_state(state)
            records = stack.enter_context(closing(DuckDatabase(folder / "records.duckdb")))
        except migrations.NewerFormat as error:
            raise StoreError(f"{folder} {error}") from None
        yield Store(records, state)


def _open_sqlite(path: Path) -> Engine:
    engine = create_engine(URL.create("sqlite", database=str(path)), connect_args={"timeout": 30})

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        connection.execute("PRAGMA journal_mode=WAL")
        connection.execute("PRAGMA synchronous=FULL")

    return engine
