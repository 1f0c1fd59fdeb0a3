"""Moves rows between Python objects and Arrow tables, a column at a time."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import cache
from itertools import repeat
from typing import Any, TypeVar

import pyarrow as pa
from sqlalchemy import Table

Row = TypeVar("Row")

_TYPES = {
    int: pa.int64(),
    float: pa.float64(),
    bool: pa.bool_(),
    str: pa.string(),
    bytes: pa.binary(),
    Decimal: pa.decimal128(38, 0),
}


@cache
def schema_of(table: Table) -> pa.Schema:
    return pa.schema([(column.name, _TYPES[column.type.python_type]) for column in table.columns])


def to_arrow(table: Table, rows: Sequence[Sequence[Any]]) -> pa.Table:
    """Convert rows that hold a value for each of the table's columns, in order."""
    schema = schema_of(table)
    if not rows:
        return schema.empty_table()
    columns = zip(zip(*rows, strict=True), schema.types, strict=True)
    return pa.Table.from_arrays([pa.array(values, kind) for values, kind in columns], schema=schema)


def from_arrow(make: Callable[..., Row], rows: pa.Table) -> list[Row]:
    """Call `make` with the values of each row."""
    columns = [
        repeat(None, len(column)) if column.null_count == len(column) else column.to_pylist()
        for column in rows.columns
    ]
    return list(map(make, *columns))
