"""Imports files without starting a process."""

from prefixwatch.collector.importers.importer import Reading
from prefixwatch.collector.importing import Import
from prefixwatch.core.clock import wall_clock
from prefixwatch.core.fingerprint import Fingerprinter


def import_paths(api, *paths):
    """The summary, and the problems."""
    problems = []
    summary = Import(api, Reading(Fingerprinter(), wall_clock()), problems.append).run(paths)
    return summary, problems
