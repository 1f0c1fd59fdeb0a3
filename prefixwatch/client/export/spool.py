"""Rows on their way to the service, in files that outlive the process.

The processes of one user share a folder for each service. A file is locked while it is written
or sent, so whichever process is alive sends what a dead one left.
"""

import os
import stat
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from xxhash import xxh3_64_hexdigest

from prefixwatch.client.guard import warn_once
from prefixwatch.client.settings import ClientSettings

if sys.platform != "win32":
    import fcntl

MAX_BYTES = 128 << 20
MAX_BYTES_IN_MEMORY = 8 << 20
"""Where no file can be written."""
FILE_BYTES = 512 << 10
ROUTES = ("usage", "tasks")


class Spool:
    def __init__(self, settings: ClientSettings) -> None:
        self._settings = settings
        self._writer = os.urandom(6).hex()
        self._newest: dict[str, Path] = {}
        self._memory: deque[tuple[str, bytes]] = deque()

    def folder(self, create: bool = False) -> Path | None:
        """The first of the possible folders that this user alone can enter."""
        if sys.platform == "win32":
            return None
        name = xxh3_64_hexdigest(self._settings.url.encode())
        cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
        for root in (self._settings.spool or f"{cache}/prefixwatch/spool", None):
            with suppress(OSError):
                folder = (
                    Path(root, name)
                    if root
                    else Path(tempfile.gettempdir(), f"prefixwatch-{os.getuid()}-{name}")
                )
                if create and folder.is_absolute():
                    _make_private(folder)
                found = folder.lstat()
                is_private = found.st_uid == os.getuid() and not found.st_mode & 0o077
                if is_private and stat.S_ISDIR(found.st_mode):
                    return folder
        return None

    def files(self) -> list[Path]:
        """Oldest first."""
        folder = self.folder()
        with suppress(OSError):
            return sorted(p for p in folder.iterdir() if p.suffix[1:] in ROUTES) if folder else []
        return []

    def size(self) -> int:
        total = 0
        for path in self.files():
            with suppress(OSError):
                total += path.stat().st_size
        return total

    def add(self, route: str, lines: bytes) -> bool:
        """Keep JSON Lines for a route. False if there is no room."""
        try:
            return self._write(route, lines)
        except OSError:
            warn_once("cannot write the spool, so records wait in memory; set PREFIXWATCH_SPOOL")
        if sum(len(kept) for _, kept in self._memory.copy()) + len(lines) > MAX_BYTES_IN_MEMORY:
            return False
        self._memory.append((route, lines))
        return True

    def _write(self, route: str, lines: bytes) -> bool:
        if route in self._newest and _append(self._newest[route], lines, 0):
            return True
        folder = self.folder(create=True)
        if folder and self.size() + max(len(lines), FILE_BYTES) > MAX_BYTES:
            return False
        # Another process may take a new file for a leftover, in the instant before it is locked.
        for _ in range(3 if folder else 0):
            self._newest[route] = Path(str(folder), f"{time.time_ns()}-{self._writer}.{route}")
            if _append(self._newest[route], lines, os.O_CREAT | os.O_EXCL):
                return True
        raise OSError("no private folder")

    def drain(self, send: Callable[[str, bytes], None]) -> bool:
        """Give everything to `send`, which raises to keep it. False if some of ours is in use."""
        while self._memory:
            send(*self._memory[0])
            self._memory.popleft()
        finished = True
        for path in self.files():
            with _locked(path, 0) as file:
                if file is None:
                    finished &= self._writer not in path.name
                    continue
                if lines := file.read().strip():
                    send(path.suffix[1:], lines)
                path.unlink(missing_ok=True)
        return finished


def _make_private(folder: Path) -> None:
    for missing in reversed([path for path in (folder, *folder.parents) if not path.exists()]):
        missing.mkdir(0o700, exist_ok=True)


def _append(path: Path, lines: bytes, flags: int) -> bool:
    with _locked(path, flags) as file:
        if file is None or file.seek(0, os.SEEK_END) >= FILE_BYTES:
            return False
        # The newline parts these rows from one that a full disk cut short.
        file.write(b"\n" + lines)
        file.flush()
        return True


@contextmanager
def _locked(path: Path, flags: int) -> Iterator[BinaryIO | None]:
    """The open file, or None if it is in use or gone."""
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_NOFOLLOW | flags, 0o600)
    except FileNotFoundError:
        yield None
        return
    with os.fdopen(descriptor, "r+b") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            yield None
            return
        try:
            yield file if os.fstat(descriptor).st_nlink else None
        finally:
            # Closing is not enough: a child forked meanwhile holds the same lock.
            fcntl.flock(file, fcntl.LOCK_UN)
