"""What each importer provides."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from prefixwatch.collector.files import InputFile
from prefixwatch.collector.rows import BadRow
from prefixwatch.core.bucket import Bucket
from prefixwatch.core.fingerprint import Fingerprinter
from prefixwatch.core.record import Outcome, Record

Found = tuple[str, Record | Outcome | Bucket | BadRow]
"""A place in the file, such as "line 3", and what stands there."""


@dataclass(frozen=True)
class Reading:
    """What an importer may need besides its file."""

    fingerprinter: Fingerprinter
    now: int
    remember: Callable[[str, int], int] = lambda name, value: value
    """Gives the value that was first offered under a name, by any import."""


@dataclass(frozen=True)
class Importer:
    kind: str
    """Shown to a user whose file is of no known kind."""
    recognises: Callable[[InputFile], bool]
    read: Callable[[InputFile, Reading], Iterator[Found]]
    is_log: bool = False
    """Another program writes the file, so nobody will mend a bad line: report it only once."""
