"""Reads a file of JSON Lines, a JSON array or one JSON object, a row at a time."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator

from prefixwatch.collector.batch import BadBatch, rows_of
from prefixwatch.collector.files import BadFile, InputFile
from prefixwatch.collector.importers.importer import Found
from prefixwatch.collector.rows import BadRow, Raw
from prefixwatch.core.record import Record

_DOCUMENT = re.compile(rb"\[|\{\s*\n")


def is_document(file: InputFile) -> bool:
    return bool(_DOCUMENT.match(file.head))


def has_row_with(file: InputFile, choices: Collection[set[str]]) -> bool:
    """Whether one of the first rows has one of these sets of keys."""
    if is_document(file):
        return any(file.has_keys(*keys) for keys in choices)
    return any(keys.issubset(row) for row in file.sample() for keys in choices)


def rows_in(file: InputFile) -> Iterator[tuple[str, Raw]]:
    if not is_document(file):
        return ((f"line {number}", line) for number, line in file.resume())
    try:
        text = file.whole()
        rows = rows_of(text) if file.head.startswith(b"[") else [text]
    except BadBatch as error:
        raise BadFile(str(error)) from None
    return ((f"item {number}", row) for number, row in enumerate(rows, 1))


def read_log(
    file: InputFile, read: Callable[[Raw], Iterable[Record | BadRow]], *, may_grow: bool = False
) -> Iterator[Found]:
    """With `may_grow`, a last line that is cut short is left for the next import."""
    for place, raw in rows_in(file):
        try:
            for found in read(raw):
                yield place, found
        except (AttributeError, TypeError):
            yield place, BadRow("is not shaped like the rest of its kind")
        except (ValueError, OverflowError) as error:
            if not (may_grow and file.line_is_unfinished and file.bookmark.line):
                yield place, BadRow(str(error))
