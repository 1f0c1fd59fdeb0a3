"""How figures are written for people, alike in the terminal, the dashboard and messages."""

import re

UNKNOWN = "\N{EN DASH}"

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def percent(share: float | None) -> str:
    return UNKNOWN if share is None else f"{share:.1%}"


def money(dollars: float | None) -> str:
    if dollars is None:
        return UNKNOWN
    size = abs(dollars)
    if 0 < size < 0.00005:
        return "<$0.0001" if dollars > 0 else "-<$0.0001"
    places = 0 if size >= 1000 else 4 if 0 < size < 0.1 else 2
    return f"{'-' if dollars < 0 else ''}${size:,.{places}f}"


def number(value: int | None) -> str:
    return UNKNOWN if value is None else f"{value:,}"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def printable(text: str) -> str:
    """Spell out control characters, so that a name cannot steer a terminal."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)
