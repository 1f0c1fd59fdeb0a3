"""Lets a revision list many columns of one type in a line."""

from typing import Any

import sqlalchemy as sa

INTEGER = sa.BigInteger()
TEXT = sa.String()
FLAG = sa.Boolean()
MONEY = sa.Numeric(38, 0)


def required(kind: sa.types.TypeEngine[Any], names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names.split()]


def optional(kind: sa.types.TypeEngine[Any], names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name in names.split()]
