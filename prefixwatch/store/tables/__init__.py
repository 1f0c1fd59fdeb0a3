"""Table definitions, one module for each subject. Migrations create them."""

from typing import Any

from sqlalchemy import BigInteger, Column, MetaData, String, Table

RECORDS = MetaData()
"""Tables in the column store. Each has a `time`, and names its key in `info`."""

STATE = MetaData()
"""Tables in the transactional database."""


def key_of(table: Table) -> list[str]:
    return list(table.info["key"])


def integers(*names: str, nullable: bool = False) -> list[Column[Any]]:
    return [Column(name, BigInteger, nullable=nullable) for name in names]


def strings(*names: str, nullable: bool = False) -> list[Column[Any]]:
    return [Column(name, String, nullable=nullable) for name in names]
