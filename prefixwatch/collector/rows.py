"""Checks one submitted row, whether it came over HTTP or from a file."""

from datetime import datetime
from decimal import Decimal
from typing import Any, TypeVar

import msgspec

from prefixwatch.core.clock import DAY, to_micros
from prefixwatch.core.exchange import with_usage
from prefixwatch.core.fingerprint import unpack
from prefixwatch.core.record import CLAMPED, Outcome, Record
from prefixwatch.core.wire import format_named

T = TypeVar("T")
Raw = bytes | msgspec.Raw

MAX_ROW_BYTES = 2 << 20

_EARLIEST_YEAR = 2020
_MOST_DOLLARS = 10**12
_MAX_MODELS = 8
"""That can have worked on one call."""

_record = msgspec.json.Decoder(Record, strict=False)
_outcome = msgspec.json.Decoder(Outcome, strict=False)
_object = msgspec.json.Decoder(dict[str, Any])


class BadRow(ValueError):
    """A row that cannot be stored. The message never repeats the row's text."""


def decode(decoder: "msgspec.json.Decoder[T]", raw: Raw) -> T:
    try:
        return decoder.decode(raw)
    except msgspec.ValidationError as error:
        raise BadRow(_reworded(error)) from None
    except msgspec.DecodeError as error:
        raise BadRow(f"not valid JSON: {str(error).removeprefix('JSON is malformed: ')}") from None
    except UnicodeDecodeError:
        raise BadRow("not UTF-8 text") from None
    except RecursionError:
        raise BadRow("nested too deeply") from None


def convert(value: object, kind: type[T]) -> T:
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        raise BadRow(_reworded(error)) from None


def in_dollars(amount: Decimal, currency: str | None = None) -> Decimal:
    if (currency or "usd").lower() != "usd":
        raise BadRow("the amount is not in US dollars")
    if not amount.is_finite() or amount.copy_abs() > _MOST_DOLLARS:
        raise BadRow("the amount is out of range")
    return amount


def read_record(raw: Raw, now: int) -> list[Record]:
    """A row is one record, unless its `usage` shows that several models worked on the call."""
    _check_size(raw)
    try:
        return [checked(decode(_record, raw), now)]
    except BadRow:
        row = decode(_object, raw)
        if row.get("usage") is None:
            raise
    return [checked(record, now) for record in _from_usage(row)]


def read_outcome(raw: Raw, now: int) -> Outcome:
    _check_size(raw)
    outcome = decode(_outcome, raw)
    if outcome.time is not None:
        check_time(outcome.time, now)
    return outcome


def checked(record: Record, now: int) -> Record:
    """Apply the rules that a record's types cannot express."""
    check_time(record.time, now)
    if record.cache_write_long and record.cache_write_long > (record.cache_write or 0):
        if record.cache_write is None:
            record.cache_write = record.cache_write_long
        else:
            record.cache_write_long = record.cache_write
            record.flags = (*(record.flags or ()), CLAMPED)
    if record.fingerprint:
        try:
            unpack(record.fingerprint)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise BadRow(f"`fingerprint` cannot be read: {error}") from None
    return record


def bounded(record: Record) -> Record:
    """Hold a record that was built in code to the bounds that a decoded one meets."""
    try:
        return decode(_record, msgspec.json.encode(record))
    except (UnicodeEncodeError, TypeError):
        raise BadRow("holds a value that is not valid JSON") from None


def _from_usage(row: dict[str, Any]) -> list[Record]:
    try:
        wire = format_named(str(row.get("api")))
        usage = wire.read_usage(row["usage"])
        if usage is None:
            raise ValueError(f"`usage` has no input count in the {wire.name} format")
        if len(usage.other_models) >= _MAX_MODELS:
            raise ValueError(f"`usage` names more than {_MAX_MODELS} models")
        record = msgspec.convert(row | {"uncached": 0}, Record, strict=False)
    except msgspec.ValidationError as error:
        raise BadRow(_reworded(error)) from None
    except ValueError as error:
        raise BadRow(str(error)) from None
    except (AttributeError, TypeError, LookupError, ArithmeticError):
        raise BadRow("`usage` is not shaped like the provider's usage object") from None
    return [bounded(each) for each in with_usage(record, usage)]


def _check_size(raw: Raw) -> None:
    if len(raw) > MAX_ROW_BYTES:
        raise BadRow(f"a row may hold at most {MAX_ROW_BYTES >> 20} MiB")


def check_time(time: datetime, now: int) -> None:
    if time.year < _EARLIEST_YEAR:
        raise BadRow(f"`time` is before {_EARLIEST_YEAR}")
    if to_micros(time) > now + DAY:
        raise BadRow("`time` is more than a day in the future")


def _reworded(error: msgspec.ValidationError) -> str:
    """Lead with the field: "`uncached`: expected `int` >= 0"."""
    problem, _, path = str(error).partition(" - at ")
    problem = problem.replace("Object missing", "missing")
    if "datetime" in problem.lower() or "timestamp" in problem.lower():
        problem = "expected a time such as 2026-09-07T09:00:00Z"
    problem = problem[0].lower() + problem[1:]
    return f"{path.replace('$.', '')}: {problem}" if path else problem
