"""Keeps users' text from being run as a formula when a CSV file is opened."""

_STARTS_A_FORMULA = ("=", "+", "-", "@", "\t", "\r", "\n", "'")


def as_text(cell: object) -> object:
    """Put an apostrophe before risky text. A leading one gets another, so this can be undone."""
    if isinstance(cell, str) and cell.startswith(_STARTS_A_FORMULA):
        return "'" + cell
    return cell


def from_text(cell: str) -> str:
    """Undo `as_text`."""
    return cell[1:] if cell[:1] == "'" and cell[1:].startswith(_STARTS_A_FORMULA) else cell
