"""Tables that sort and turn pages through the URL, and download whole as CSV."""

import csv
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from streamlit.delta_generator import DeltaGenerator

from prefixwatch.core.spreadsheet import as_text
from prefixwatch.core.usage import Json
from prefixwatch.dashboard.cells import name
from prefixwatch.dashboard.markup import draw
from prefixwatch.dashboard.view import View


@dataclass(frozen=True)
class Column:
    title: str
    field: str | None
    """What is sorted and downloaded. A picture has none."""
    show: Callable[[Any], str] = name
    style: str = ""
    meaning: str = ""
    cell: Callable[[Json], str] | None = None
    """In place of `show`, where the rest of the row matters."""


def figure(title: str, field: str, show: Callable[[Any], str], meaning: str = "") -> Column:
    return Column(title, field, show, "figure", meaning)


@dataclass(frozen=True)
class Table:
    view: View
    key: str
    rows: Sequence[Json]
    """In the order to show until the viewer sorts them."""
    size: int = 10
    sorts: bool = True

    def visible(self) -> list[Json]:
        rows, (field, descends) = list(self.rows), self._order
        if rows and field in rows[0] and not isinstance(rows[0][field], dict | list):
            known = [row for row in rows if row[field] is not None]
            known.sort(key=lambda row: row[field], reverse=descends)
            rows = known + [row for row in rows if row[field] is None]
        return rows[self._first : self._first + self.size]

    def draw(self, columns: Sequence[Column], heading: DeltaGenerator) -> None:
        heading.download_button(
            "CSV",
            lambda: as_csv(columns, self.rows),
            f"prefixwatch-{self.key}.csv",
            "text/csv",
            key=f"download-{self.key}",
            on_click="ignore",
            type="tertiary",
            icon=":material/download:",
        )
        first, count = self._first, len(self.rows)
        draw(
            "table",
            headings=[(column, *self._sorting(column)) for column in columns],
            rows=[[_cell(column, row) for column in columns] for row in self.visible()],
            first=first,
            count=count,
            previous=first and self._link(start=str(max(first - self.size, 0))),
            next=first + self.size < count and self._link(start=str(first + self.size)),
        )

    @property
    def _order(self) -> tuple[str, bool]:
        asked = self.view.param(f"{self.key}_sort") or ""
        return asked.removeprefix("-"), asked.startswith("-")

    @property
    def _first(self) -> int:
        asked = (self.view.param(f"{self.key}_start") or "")[:9]
        return int(asked) if asked.isdecimal() and int(asked) < len(self.rows) else 0

    def _sorting(self, column: Column) -> tuple[str | None, str | None]:
        if column.field is None or not self.sorts or len(self.rows) < 2:
            return None, None
        field, descends = self._order
        is_sorted = column.field == field
        will_descend = not descends if is_sorted else column.style == "figure"
        href = self._link(sort="-" * will_descend + column.field, start=None)
        return href, ("descending" if descends else "ascending") if is_sorted else None

    def _link(self, **changes: str | None) -> str:
        return self.view.link(None, **{f"{self.key}_{n}": value for n, value in changes.items()})


def as_csv(columns: Sequence[Column], rows: Sequence[Json]) -> bytes:
    """Figures are not rounded, and an unknown one is empty. The BOM is for Excel."""
    fields = {column.field: column.title for column in columns if column.field}
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(fields.values())
    writer.writerows([as_text(row[field]) for field in fields] for row in rows)
    return text.getvalue().encode("utf-8-sig")


def _cell(column: Column, row: Json) -> str:
    return column.cell(row) if column.cell else column.show(row[column.field or ""])
