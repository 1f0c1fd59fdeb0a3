"""Spells the store's queries and migrations in ClickHouse's SQL.

ClickHouse has no cheap updates. So every table keeps the newest version of each key, and a row is
removed by a newer one that is marked as deleted. Two hidden columns carry that.
"""

import re
from typing import Any

from sqlalchemy import Column
from sqlalchemy.dialects import registry
from sqlalchemy.engine.default import DefaultDialect
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.schema import CreateTable
from sqlalchemy.sql.compiler import DDLCompiler, IdentifierPreparer, SQLCompiler

from prefixwatch.store.functions import exact_sum, tag_value

NAME = "prefixwatch_clickhouse"
VERSION, DELETED = "row_version", "row_deleted"
SERVER_TIME = "toUnixTimestamp64Nano(now64(9))"

_TYPES = {
    "BigInteger": "Int64",
    "Boolean": "Bool",
    "Double": "Float64",
    "LargeBinary": "String",
    "Numeric": "Int128",
    "String": "String",
}
_TABLE_STATEMENT = re.compile(r'(?:CREATE|ALTER|DROP) TABLE (?:IF NOT EXISTS )?"\w+"')


class _Names(IdentifierPreparer):
    def _requires_quotes(self, value: str) -> bool:
        return True


class _Queries(SQLCompiler):
    def visit_update(self, update_stmt: Any, *_: Any, **options: Any) -> str:
        """Only Alembic updates, to note a revision. The highest one noted is the current one."""
        assert update_stmt.table.description == "alembic_version"
        noted = update_stmt.table.insert().values(update_stmt._values)
        return self.process(noted, **options)

    def visit_empty_set_expr(self, element_types: Any, **options: Any) -> str:
        return "SELECT NULL WHERE false"


class _Tables(DDLCompiler):
    def get_column_specification(self, column: Column[Any], **options: Any) -> str:
        kind = _TYPES[type(column.type).__name__]
        return f'"{column.name}" ' + (f"Nullable({kind})" if column.nullable else kind)

    def visit_create_table(self, create: CreateTable, **options: Any) -> str:
        table = create.element
        key = table.info.get("key") or table.primary_key.columns.keys()
        columns = [
            *map(self.get_column_specification, table.columns),
            f"{VERSION} UInt64 DEFAULT {SERVER_TIME}",
            f"{DELETED} UInt8 DEFAULT 0",
        ]
        clauses = [
            f'CREATE TABLE IF NOT EXISTS "{table.name}" ({", ".join(columns)})',
            f"ENGINE = ReplacingMergeTree({VERSION}, {DELETED})",
            f"ORDER BY ({', '.join(map(self.preparer.quote, key))})",
        ]
        if table.info.get("is_queue"):
            clauses.append(f"TTL toDateTime(intDiv({VERSION}, 1000000000)) + INTERVAL 1 DAY")
            clauses.append(f"DELETE WHERE {DELETED} = 1")
        return " ".join([*clauses, "SETTINGS fsync_after_insert = 1, fsync_part_directory = 1"])


class ClickHouseDialect(DefaultDialect):
    name = NAME
    default_paramstyle = "pyformat"
    supports_native_boolean = True
    supports_statement_cache = False
    statement_compiler = _Queries
    ddl_compiler = _Tables
    preparer = _Names


def register() -> str:
    """Make the dialect known to Alembic, and give its name."""
    from alembic.ddl.impl import DefaultImpl

    class Steps(DefaultImpl):
        __dialect__ = NAME

    registry.register(NAME, __name__, ClickHouseDialect.__name__)
    return NAME


def statements(script: str) -> list[str]:
    """Split Alembic's script, since ClickHouse takes one statement at a time."""
    code = "\n".join(line for line in script.splitlines() if not line.startswith("--"))
    return [statement.strip() for statement in code.split(";") if statement.strip()]


def on_cluster(statement: str, cluster: str | None) -> str:
    """Have a statement about a table run on every replica, and new tables replicate."""
    if cluster is None or not (table := _TABLE_STATEMENT.match(statement)):
        return statement
    rest = statement[table.end() :].replace("ENGINE = Replacing", "ENGINE = ReplicatedReplacing")
    return f"{table[0]} ON CLUSTER '{cluster}'{rest}"


@compiles(exact_sum, NAME)
def _exact_sum(element: exact_sum, compiler: SQLCompiler, **options: Any) -> str:
    return f"sum(toInt128({compiler.process(element.clauses, **options)}))"


@compiles(tag_value, NAME)
def _tag_value(element: tag_value, compiler: SQLCompiler, **options: Any) -> str:
    return f"JSONExtractString({compiler.process(element.clauses, **options)})"
