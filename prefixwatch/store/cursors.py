"""Reads and writes cursors: small named values that outlive a restart."""

from collections.abc import Mapping, Sequence
from importlib import import_module

from sqlalchemy import Engine, select

from prefixwatch.store.tables.cursors import cursors

_NAMES_PER_QUERY = 500


def read_cursors(state: Engine, names: Sequence[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    with state.connect() as connection:
        for start in range(0, len(names), _NAMES_PER_QUERY):
            wanted = cursors.c.name.in_(names[start : start + _NAMES_PER_QUERY])
            found.update(connection.execute(select(cursors).where(wanted)).all())
    return found


def write_cursors(state: Engine, values: Mapping[str, str]) -> None:
    insert = import_module(f"sqlalchemy.dialects.{state.name}").insert(cursors)
    upsert = insert.on_conflict_do_update(
        index_elements=["name"], set_={"value": insert.excluded.value}
    )
    with state.begin() as connection:
        if values:
            rows = [{"name": name, "value": value} for name, value in values.items()]
            connection.execute(upsert, rows)
