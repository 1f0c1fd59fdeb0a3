"""Keeps a data folder to one process at a time, and private to its owner."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from prefixwatch.store.errors import StoreError

STATE_FILE = "state.sqlite"
RECORDS_FILE = "records.duckdb"
SCRATCH = "prefixwatch-scratch-"
"""Starts the name of a temporary folder in the data folder."""

_OWN_NAMES = (STATE_FILE, RECORDS_FILE, SCRATCH)


class FolderBusy(StoreError):
    """Another process holds the data folder."""


@contextmanager
def held(folder: Path, wait: float = 0) -> Iterator[None]:
    """Have the folder to this process, and what is in it to its owner."""
    with ExitStack() as stack:
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not _made_private(folder):
                # DuckDB makes its log anew after each checkpoint, and takes no mode for it.
                stack.callback(os.umask, os.umask(0o077))
            stack.enter_context(FileLock(folder / "lock", timeout=wait, thread_local=False))
        except Timeout:
            raise FolderBusy(f"another prefixwatch process is using {folder}") from None
        except OSError as error:
            raise StoreError(f"cannot use {folder} for data: {error.strerror}") from error
        for left_by_a_crash in folder.glob(f"{SCRATCH}*"):
            shutil.rmtree(left_by_a_crash, ignore_errors=True)
        yield


def _made_private(folder: Path) -> bool:
    """A folder that the user keeps other things in stays as it is, and only our files change."""
    if folder.stat().st_mode & 0o077:
        entries = [path for path in folder.iterdir() if path.name != "lock"]
        ours = [path for path in entries if path.name.startswith(_OWN_NAMES)]
        with suppress(PermissionError, FileNotFoundError):  # Another user's, or a log just gone.
            for path in ours:
                path.chmod(path.stat().st_mode & 0o700)
            if ours == entries:
                folder.chmod(0o700)
    return not folder.stat().st_mode & 0o077
