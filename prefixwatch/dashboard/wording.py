"""Figures and lengths of time, written to be taken in at a glance."""

from collections.abc import Callable

from prefixwatch.core.clock import DAY, HOUR, MINUTE
from prefixwatch.core.display import UNKNOWN, money, plural

ABOUT = "\N{ALMOST EQUAL TO}\N{NARROW NO-BREAK SPACE}"
AT_MOST = "\N{LESS-THAN OR EQUAL TO}\N{NARROW NO-BREAK SPACE}"
DOT = " \N{MIDDLE DOT} "


def compact(count: float | None) -> str:
    if count is None:
        return UNKNOWN
    rounded = float(f"{count:.3g}")
    for size, unit in ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")):
        if abs(rounded) >= size:
            return f"{rounded / size:g}{unit}"
    return f"{count:.0f}"


def cents(dollars: float | None) -> str:
    """For totals in a column, which are easier to compare with as many places each."""
    if dollars is None or not 0 < abs(dollars) < 0.1:
        return money(dollars)
    sign = "-" if dollars < 0 else ""
    return f"{sign}<$0.01" if abs(dollars) < 0.005 else f"{sign}${abs(dollars):.2f}"


def estimated(show: Callable[[float | None], str]) -> Callable[[float | None], str]:
    return lambda value: ABOUT + show(value) if value else show(value)


def length(time: int) -> str:
    for size, unit, fewest in ((DAY, "day", 2), (HOUR, "hour", 2), (MINUTE, "minute", 1)):
        if time >= fewest * size:
            return plural(round(time / size), unit)
    return "under a minute"


def ago(time: int) -> str:
    return "just now" if time < MINUTE else f"{length(time)} ago"


def sentence(words: str) -> str:
    return words[:1].upper() + words[1:].replace("_", " ")
