"""Imports files and folders: finds each file's kind, reads what is new, and sends it on."""

import socket
import stat
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import msgspec
from xxhash import xxh3_128_hexdigest

from prefixwatch.collector.destination import Destination
from prefixwatch.collector.files import BadFile, Bookmark, InputFile
from prefixwatch.collector.importers import IMPORTERS
from prefixwatch.collector.importers.importer import Importer, Reading
from prefixwatch.collector.rows import BadRow
from prefixwatch.core.bucket import Bucket
from prefixwatch.core.record import Outcome, Record

_BATCH_ROWS = 20_000
_BATCH_BYTES = 8 << 20
_ROUTES: dict[type, str] = {Record: "usage", Outcome: "tasks", Bucket: "buckets"}


class Problem(NamedTuple):
    path: Path
    place: str | None
    reason: str

    @property
    def where(self) -> str:
        return f"{self.path}, {self.place}" if self.place else str(self.path)


class FileState(NamedTuple):
    size: int
    modified: int


@dataclass
class Summary:
    files: int = 0
    unchanged: int = 0
    skipped: int = 0
    """Files of no known kind that lay in a folder."""
    accepted: dict[str, int] = field(default_factory=dict)
    """By route."""
    duplicates: int = 0
    rejected: int = 0
    failed: int = 0
    """Files or folders that could not be read."""


@dataclass
class _Batch:
    rows: list[bytes] = field(default_factory=list)
    places: list[tuple[Path, str]] = field(default_factory=list)
    size: int = 0


class Import:
    def __init__(
        self,
        destination: Destination,
        reading: Reading,
        on_problem: Callable[[Problem], None],
        on_progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> None:
        self.summary = Summary()
        self._destination = destination
        self._reading = replace(reading, remember=self._remember)
        self._on_problem = on_problem
        self._on_progress = on_progress
        self._batches: dict[str, _Batch] = {}
        self._finished: dict[Path, tuple[Importer, Bookmark]] = {}
        self._flawed: set[Path] = set()
        self._done = self._total = 0

    def run(self, paths: Sequence[Path]) -> Summary:
        found = {root: files_in(root) for root in paths}
        unknown = self.read({path: at for files in found.values() for path, at in files.items()})
        for root, files in found.items():
            if files.keys() <= unknown:
                self._fail(root, _why_nothing_in(root))
            else:
                self.summary.skipped += len(files.keys() & unknown)
        return self.summary

    def read(self, files: Mapping[Path, FileState]) -> set[Path]:
        """Gives the files of no known kind."""
        self._total = sum(state.size for state in files.values())
        names = {path: _cursor_name(path) for path in files}
        stored = self._destination.read_cursors(list(names.values()))
        unknown = set()
        for path, state in files.items():
            cursor = stored.get(names[path])
            bookmark = msgspec.json.decode(cursor, type=Bookmark) if cursor else None
            if bookmark and (bookmark.size, bookmark.modified) == state:
                self.summary.unchanged += 1
            elif not self._import(InputFile(path, bookmark), state):
                unknown.add(path)
            self._done += state.size
            self._on_progress(self._done, self._total)
        self._flush()
        return unknown

    def _remember(self, name: str, value: int) -> int:
        name = "import/" + xxh3_128_hexdigest(name.encode())
        if stored := self._destination.read_cursors([name]):
            return int(stored[name])
        self._destination.write_cursors({name: str(value)})
        return value

    def _import(self, file: InputFile, state: FileState) -> bool:
        """False if the file is of no known kind."""
        try:
            importer = next((each for each in IMPORTERS if each.recognises(file)), None)
            if importer is None:
                return False
            self.summary.files += 1
            for place, found in importer.read(file, self._reading):
                if isinstance(found, BadRow):
                    self._reject(file.path, place, str(found))
                elif self._queue(file.path, place, found):
                    self._flush()
                    self._on_progress(
                        self._done + min(file.bookmark.offset, state.size), self._total
                    )
        except BadFile as error:
            self._fail(file.path, str(error))
        except (EOFError, zlib.error):
            self._fail(
                file.path, "the gzip data is cut short or damaged; the rows before it are kept"
            )
        except OSError as error:
            self._fail(file.path, error.strerror or str(error))
        else:
            file.bookmark.size, file.bookmark.modified = state
            self._finished[file.path] = importer, file.bookmark
        return True

    def _queue(self, path: Path, place: str, fact: object) -> bool:
        """True once a batch is full."""
        batch = self._batches.setdefault(_ROUTES[type(fact)], _Batch())
        row = msgspec.json.encode(fact)
        batch.rows.append(row)
        batch.places.append((path, place))
        batch.size += len(row)
        return len(batch.rows) >= _BATCH_ROWS or batch.size >= _BATCH_BYTES

    def _flush(self) -> None:
        """Bookmarks move only once the rows before them are stored."""
        for route, batch in self._batches.items():
            receipt = self._destination.send(route, b"[%b]" % b",".join(batch.rows))
            self.summary.accepted[route] = self.summary.accepted.get(route, 0) + receipt.accepted
            self.summary.duplicates += receipt.duplicates
            for rejection in receipt.rejected:
                self._reject(*batch.places[rejection.index], rejection.error)
        cursors = {
            _cursor_name(path): msgspec.json.encode(bookmark).decode()
            for path, (importer, bookmark) in self._finished.items()
            if importer.is_log or path not in self._flawed
        }
        if cursors:
            self._destination.write_cursors(cursors)
        self._batches, self._finished = {}, {}

    def _reject(self, path: Path, place: str, reason: str) -> None:
        self.summary.rejected += 1
        self._flawed.add(path)
        self._on_problem(Problem(path, place, reason))

    def _fail(self, path: Path, reason: str) -> None:
        self.summary.failed += 1
        self._on_problem(Problem(path, None, reason))


def files_in(root: Path) -> dict[Path, FileState]:
    """The files that have content, in order."""
    found = {}
    for path in sorted(root.rglob("*"), key=str) if root.is_dir() else [root]:
        with suppress(FileNotFoundError, NotADirectoryError):  # Agents delete old transcripts.
            status = path.stat()
            if stat.S_ISREG(status.st_mode) and status.st_size:
                found[path] = FileState(status.st_size, status.st_mtime_ns)
    return found


def _why_nothing_in(root: Path) -> str:
    if not root.exists():
        return "no such file or folder"
    if root.is_file() and not root.stat().st_size:
        return "the file is empty"
    kinds = "".join(f"\n  - {importer.kind}" for importer in IMPORTERS)
    what = "holds no file of a known kind" if root.is_dir() else "is of no known kind"
    return f"{what}. These work, in UTF-8, plain or gzipped:{kinds}"


def _cursor_name(path: Path) -> str:
    place = f"{socket.gethostname()}:{path.absolute()}"
    return "import/" + xxh3_128_hexdigest(place.encode(errors="surrogateescape"))
