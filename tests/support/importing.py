"""Imports files without starting a process."""

import json

from prefixwatch.collector.importers.importer import Reading
from prefixwatch.collector.importing import Import
from prefixwatch.core.clock import wall_clock
from prefixwatch.core.fingerprint import Fingerprinter


def import_paths(api, *paths):
    """The summary, and the problems."""
    problems = []
    summary = Import(api, Reading(Fingerprinter(), wall_clock()), problems.append).run(paths)
    return summary, problems


def write_lines(path, *rows):
    """Add rows to a file of JSON Lines."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    return path
