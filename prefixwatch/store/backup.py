"""Copies the embedded store to one zip file while it is in use, and back."""

import os
import shutil
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO
from zipfile import BadZipFile, ZipFile

from prefixwatch.store import Store
from prefixwatch.store.durable import DurableDatabase
from prefixwatch.store.errors import StoreError
from prefixwatch.store.folder import open_folder
from prefixwatch.store.lock import RECORDS_FILE, SCRATCH, STATE_FILE, held


def write_backup(store: Store, folder: Path, archive: IO[bytes]) -> None:
    """`folder` is the store's own. It has to have room for the copy."""
    if not isinstance(store.records, DurableDatabase):
        raise StoreError("only the embedded store can be copied")
    with TemporaryDirectory(prefix=SCRATCH, dir=folder) as name, ZipFile(archive, "w") as packed:
        state, records = Path(name, STATE_FILE), Path(name, RECORDS_FILE)
        # State first, so that no cursor in the copy points past the records in it.
        with (
            closing(sqlite3.connect(folder / STATE_FILE, timeout=30)) as live,
            closing(sqlite3.connect(state)) as copy,
        ):
            live.backup(copy)
        store.records.copy_to(records)
        for path in (state, records):
            packed.write(path, path.name)


def restore_backup(archive: Path, folder: Path) -> None:
    """Fill a folder that has no data. Nothing is put in place unless all of the backup is sound."""
    with held(folder), TemporaryDirectory(prefix=SCRATCH, dir=folder) as name:
        if any(folder.glob(f"{STATE_FILE}*")) or any(folder.glob(f"{RECORDS_FILE}*")):
            raise StoreError(f"{folder} already holds data: set PREFIXWATCH_DATA to a new folder")
        scratch = Path(name)
        _unpack(archive, scratch)
        try:
            with open_folder(scratch):
                pass
        except StoreError as error:
            raise StoreError(str(error).replace(name, str(archive))) from None
        # Records first, for the same reason that they were copied last.
        for file in (RECORDS_FILE, STATE_FILE):
            (scratch / file).rename(folder / file)


def _unpack(archive: Path, folder: Path) -> None:
    try:
        with ZipFile(archive) as packed:
            for name in (STATE_FILE, RECORDS_FILE):
                (folder / name).touch(0o600)
                with packed.open(name) as source, (folder / name).open("wb") as target:
                    shutil.copyfileobj(source, target)
                    target.flush()
                    os.fsync(target.fileno())
    except (BadZipFile, KeyError, EOFError, zlib.error):
        raise StoreError(f"{archive} is not a Prefixwatch backup, or is damaged") from None
    except OSError as error:
        raise StoreError(f"cannot restore {archive}: {error.strerror}") from None
