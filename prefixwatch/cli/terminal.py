"""Output: results on standard output, and everything else on standard error."""

import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from prefixwatch.core.display import printable

if TYPE_CHECKING:
    from rich.progress import Progress
    from rich.text import Text

Cell = str | tuple[str, str]
"""Text, or text and its style."""


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def fail(message: str) -> NoReturn:
    note(f"Error: {message}")
    raise SystemExit(2)


def print_json(value: Any) -> None:
    import msgspec

    sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(value)) + b"\n")


def moment(iso: str) -> str:
    return f"{iso[:10]} {iso[11:16]} UTC"


def print_line(*cells: Cell, indent: int = 0) -> None:
    """Text is never read as markup."""
    import rich
    from rich.text import Text

    line = Text.assemble(" " * indent, *_styled(cells))
    rich.get_console().print(line, soft_wrap=True)


def print_table(
    headers: Sequence[str], rows: Iterable[Sequence[Cell]], total: Sequence[Cell] | None = None
) -> None:
    """The first column is a name and the rest are figures. Text is never read as markup."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.HORIZONTALS, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column(Text(headers[0]), overflow="fold")
    for header in headers[1:]:
        table.add_column(Text(header), justify="right", no_wrap=True)
    for row in rows:
        table.add_row(*_styled(row))
    if total is not None:
        table.add_section()
        table.add_row(*_styled(total), style="bold")
    # In a pipe or a file there is no edge to wrap at.
    Console(width=None if sys.stdout.isatty() else 1000, highlight=False).print(table)


def progress_bar() -> "Progress":
    """Shown only in a terminal. Lines that its `console` prints appear above it, as typed."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    return Progress(console=console, transient=True, disable=not console.is_terminal)


def _styled(cells: Sequence[Cell]) -> list["Text"]:
    from rich.text import Text

    pairs = ((cell, "") if isinstance(cell, str) else cell for cell in cells)
    return [Text(printable(text), style) for text, style in pairs]
