"""SQL expressions that work on each database."""

from typing import Any

from sqlalchemy import BigInteger, ColumnElement, String, Table, and_, literal_column
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement


def between(table: Table, since: int, until: int) -> ColumnElement[bool]:
    """The rows of a half-open range of time."""
    return and_(table.c.time >= since, table.c.time < until)


def floor_to(time: ColumnElement[int], step: int) -> ColumnElement[int]:
    """Round a time down to a multiple of `step`."""
    return time - time % literal_column(str(step), BigInteger)


class exact_sum(FunctionElement[int]):
    """A sum that cannot overflow."""

    type = BigInteger()
    inherit_cache = True


class tag_value(FunctionElement[str]):
    """`tag_value(tags, name)`: one tag's value, or '' where it is not set."""

    type = String()
    inherit_cache = True


@compiles(exact_sum)
def _exact_sum(element: exact_sum, compiler: SQLCompiler, **options: Any) -> str:
    return f"sum({compiler.process(element.clauses, **options)})"


@compiles(tag_value)
def _tag_value(element: tag_value, compiler: SQLCompiler, **options: Any) -> str:
    tags, name = (compiler.process(clause, **options) for clause in element.clauses)
    pointer = f"'/' || replace(replace({name}, '~', '~0'), '/', '~1')"
    return f"coalesce(json_extract_string(nullif({tags}, ''), {pointer}), '')"
