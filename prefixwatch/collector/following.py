"""Keeps importing folders of transcripts and logs as they grow."""

import logging
from collections.abc import Sequence
from pathlib import Path

from prefixwatch.collector.destination import Destination
from prefixwatch.collector.importers.importer import Reading
from prefixwatch.collector.importing import FileState, Import, Problem, files_in
from prefixwatch.core.clock import Clock
from prefixwatch.core.display import printable
from prefixwatch.core.fingerprint import Fingerprinter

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
