"""Keeps importing folders of transcripts and logs as they grow."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

from sqlalchemy import Engine

from prefixwatch.collector.batch import rows_of
from prefixwatch.collector.destination import Destination
from prefixwatch.collector.importers.importer import Reading
from prefixwatch.collector.importing import FileState, Import, Problem, files_in
from prefixwatch.collector.intake import Intake, Receipt
from prefixwatch.core.clock import Clock
from prefixwatch.core.display import printable
from prefixwatch.core.fingerprint import Fingerprinter
from prefixwatch.store.cursors import read_cursors, write_cursors

log = logging.getLogger("prefixwatch")

_PROBLEMS_LOGGED = 10


class Follower:
    def __init__(
        self,
        roots: Sequence[Path],
        destination: Destination,
        fingerprinter: Fingerprinter,
        clock: Clock,
    ) -> None:
        self._roots = roots
        self._destination = destination
        self._fingerprinter = fingerprinter
        self._clock = clock
        self._seen: dict[Path, FileState] = {}

    def catch_up(self) -> None:
        """Read what is new. A file that has not changed is not opened, nor complained of again."""
        present = {path: state for root in self._roots for path, state in files_in(root).items()}
        changed = {path: state for path, state in present.items() if self._seen.get(path) != state}
        if changed:
            problems: list[Problem] = []
            reading = Reading(self._fingerprinter, self._clock())
            Import(self._destination, reading, problems.append).read(changed)
            for problem in problems[:_PROBLEMS_LOGGED]:
                log.warning("Following %s: %s", printable(problem.where), problem.reason)
        self._seen = present


class OwnStore:
    """The destination of an import that runs inside the service."""

    def __init__(self, intake: Intake, state: Engine) -> None:
        self._intake = intake
        self._state = state

    def send(self, route: str, body: bytes) -> Receipt:
        submit = {"usage": self._intake.submit_usage, "tasks": self._intake.submit_outcomes}
        return submit[route](rows_of(body)).result()

    def read_cursors(self, names: Sequence[str]) -> Mapping[str, str]:
        return read_cursors(self._state, names)

    def write_cursors(self, values: Mapping[str, str]) -> None:
        write_cursors(self._state, values)
