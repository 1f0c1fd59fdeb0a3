"""Reads and writes cursors: small named values that outlive a restart."""

from collections.abc import Mapping, Sequence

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
    with state.begin() as connection:
        for name, value in values.items():
            changed = cursors.update().where(cursors.c.name == name).values(value=value)
            if not connection.execute(changed).rowcount:
                connection.execute(cursors.insert().values(name=name, value=value))
