"""Reads a CSV file as people really save it: by its header's names, whatever stands around it."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

from prefixwatch.collector.files import BadFile, InputFile
from prefixwatch.collector.importers import cells
from prefixwatch.collector.rows import MAX_ROW_BYTES, BadRow

_DELIMITERS = ",;\t|"
_TITLE_LINES = 30
_BLANK = ("", "--")

csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))


@dataclass(frozen=True)
class Sheet:
    file: InputFile
    delimiter: str
    names: list[str]
    """Of the columns, in lower case and with underscores."""

    def rows(self) -> Iterator[tuple[str, "Row"]]:
        """The rows under the header, without blank ones, totals and repeats of the header."""
        has_begun = False
        with (
            self.file.open() as content,
            io.TextIOWrapper(content, "utf-8-sig", newline="") as text,
        ):
            reader = csv.reader(text, delimiter=self.delimiter, skipinitialspace=True)
            try:
                for values in reader:
                    first = next(filter(str.strip, values), "").strip().lower()
                    if _name(first) in self.names and list(map(_name, values)) == self.names:
                        has_begun = True
                    elif has_begun and first not in ("", "total", "totals", "grand total"):
                        yield f"line {reader.line_num}", Row(self, values)
            except UnicodeDecodeError:
                raise BadFile('is not UTF-8 text: save it as "CSV UTF-8"') from None
            except csv.Error as error:
                raise BadFile(f"line {reader.line_num + 1} is not CSV: {error}") from None

    @cached_property
    def is_day_first(self) -> bool:
        """For dates such as 07/09/2026, which only the file's other dates can settle."""
        dates = (cells.SHORT_DATE.match(v.strip()) for _, row in self.rows() for v in row.times())
        pairs = {(int(date[1]), int(date[2])) for date in dates if date}
        day_first, month_first = (any(pair[n] > 12 for pair in pairs) for n in (0, 1))
        if day_first == month_first and any(first != second for first, second in pairs):
            raise BadFile(
                "its dates are ambiguous, as either the day or the month may come first: "
                "write them as 2026-09-07"
            )
        return day_first


@dataclass(frozen=True)
class Row:
    sheet: Sheet
    values: list[str]

    def named(self) -> dict[str, str]:
        """The cells that are not blank."""
        names, values = self.sheet.names, self.values
        if len(values) < len(list(filter(None, names))) or "".join(values[len(names) :]).strip():
            raise BadRow(f"has {len(values)} cells, where the header has {len(names)}")
        pairs = zip(names, map(str.strip, values), strict=False)
        return {name: value for name, value in pairs if value not in _BLANK}

    def times(self) -> list[str]:
        pairs = zip(self.sheet.names, self.values, strict=False)
        return [value for name, value in pairs if "time" in name or "date" in name]

    def parsed(self, name: str, text: str, kind: cells.Kind) -> object:
        try:
            if kind == "time":
                return cells.time_in(text, lambda: self.sheet.is_day_first)
            # Where cells are parted by semicolons, the decimal sign is usually a comma.
            read = cells.count_in if kind == "count" else cells.amount_in
            return read(text, self.sheet.delimiter == ";")
        except BadRow as error:
            raise BadRow(f"`{name}`: {error}") from None


def sheet_with(file: InputFile, required: Collection[str]) -> Sheet | None:
    """None unless one of the first lines is a header with these names."""
    if file.head.startswith((b"{", b"[")):
        return None
    # Without its NULs a UTF-16 header is known too, so that the error can name the encoding.
    for line in file.head.replace(b"\0", b"").decode(errors="ignore").splitlines()[:_TITLE_LINES]:
        for delimiter in _DELIMITERS:
            names = list(map(_name, line.split(delimiter)))
            if set(required) <= set(names):
                return Sheet(file, delimiter, names)
    return None


def _name(header: str) -> str:
    return re.sub(r"[\s-]+", "_", header.strip('"\ufeff \t').lower())
