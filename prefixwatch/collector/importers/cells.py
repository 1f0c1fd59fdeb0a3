"""Counts, amounts and times, in the spellings that spreadsheets give them."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal, InvalidOperation
from itertools import product
from typing import Literal

from prefixwatch.collector.rows import BadRow

Kind = Literal["count", "amount", "time"]

SHORT_DATE = re.compile(r"(\d\d?)[/-](\d\d?)[/-](\d{4}|\d\d)\b")

_SPACING = re.compile(r"[\s'\u2019]")
_GROUPED = re.compile(r"-?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*")
_DATES = ("%Y/%m/%d", "%Y-%m-%d", "%Y.%m.%d", "%d.%m.%Y", "%d.%m.%y", "%d-%b-%Y", "%d-%b-%y")
_NAMED_MONTHS = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")


def count_in(text: str, has_decimal_comma: bool) -> int:
    if text.isascii() and text.isdigit() and len(text) < 20:
        return int(text)
    text = _SPACING.sub("", text)
    if not has_decimal_comma and re.fullmatch(r"[1-9]\d{0,2}\.000", text):
        raise BadRow("is ambiguous, as the point may mark decimals or thousands")
    value = Decimal(re.sub("[.,]", "", text)) if _GROUPED.fullmatch(text) else _number(text)
    if value and int(value.as_tuple().exponent) > 0:
        raise BadRow("a spreadsheet has rounded it to a power of ten; use the original export")
    if not 0 <= value < 10**20 or value % 1:
        raise BadRow("expected a whole number, 0 or more")
    return int(value)


def amount_in(text: str, has_decimal_comma: bool) -> Decimal:
    text = _SPACING.sub("", text).replace("$", "")
    grouped = _GROUPED.fullmatch(text)
    if grouped and (grouped[2] or (grouped[1] == "," and not has_decimal_comma)):
        text = text.replace(grouped[1], "")
    return _number(text)


def _number(text: str) -> Decimal:
    """The last point or comma marks the decimals."""
    if text.rfind(",") > text.rfind("."):
        text = text.replace(".", "").replace(",", ".")
    with suppress(InvalidOperation):
        if (value := Decimal(text.replace(",", ""))).is_finite():
            return value
    raise BadRow("expected a number")


def time_in(text: str, is_day_first: Callable[[], bool]) -> datetime:
    """With no zone given, it is UTC."""
    found = None
    if re.fullmatch(r"[12][\d,. ]{9,12}([.,]0+)?", text) and len(text.split(".")[0]) != 4:
        with suppress(ValueError):
            return datetime.fromtimestamp(count_in(text, True), UTC)
    with suppress(ValueError):
        found = datetime.fromisoformat(text.upper().removesuffix(" UTC"))
    found = found or _spelled(text, is_day_first)
    if found is None:
        raise BadRow("expected a date or a time such as 2026-09-07 09:00")
    return found if found.tzinfo else found.replace(tzinfo=UTC)


def _spelled(text: str, is_day_first: Callable[[], bool]) -> datetime | None:
    text = " ".join(text.upper().replace(",", " ").removesuffix("UTC").split())
    dates: tuple[str, ...] = _DATES + _NAMED_MONTHS
    if short := SHORT_DATE.match(text):
        text = "/".join(short.groups()) + text[short.end() :]
        order = "%d/%m" if is_day_first() else "%m/%d"
        dates = (f"{order}/%{'Y' if len(short[3]) == 4 else 'y'}",)
    for date, clock in product(dates, _CLOCKS[1:] if ":" in text else _CLOCKS[:1]):
        with suppress(ValueError):
            return datetime.strptime(text, date + clock).replace(tzinfo=UTC)
    return None
