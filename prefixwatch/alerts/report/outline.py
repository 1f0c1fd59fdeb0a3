"""What a report says, as plain text that each format lays out and escapes in its own way."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

Tone = Literal["", "good", "bad"]


class Tile(NamedTuple):
    name: str
    value: str
    change: str
    tone: Tone


class Bar(NamedTuple):
    name: str
    size: float
    """From -1 to 1."""
    value: str


class Item(NamedTuple):
    title: str
    value: str
    lines: Sequence[str]


@dataclass(frozen=True)
class Section:
    title: str
    bars: Sequence[Bar] = ()
    headers: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    """The first cell is a name, and the rest are figures."""
    items: Sequence[Item] = ()
    lines: Sequence[str] = ()
    note: str = ""


@dataclass(frozen=True)
class Outline:
    title: str
    dates: str
    subject: str
    summary: str
    tiles: Sequence[Tile]
    sections: Sequence[Section]
    notes: Sequence[str]
