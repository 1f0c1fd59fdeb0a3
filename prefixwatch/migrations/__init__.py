"""Alembic revisions for the two schemas, `records` and `state`, and the code that applies them.

A revision is a file `NNNN_name.py` in its schema's folder. A released one is never edited.
"""

import io
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from sqlalchemy import Engine, inspect, text

if TYPE_CHECKING:
    from alembic.config import Config

Schema = Literal["records", "state"]

_FOLDER = Path(__file__).parent


class NewerFormat(Exception):
    def __init__(self) -> None:
        super().__init__("was written by a newer version of Prefixwatch: upgrade to open it")


def is_behind(schema: Schema, current: str | None) -> bool:
    """Told from the file names, since importing Alembic would slow every command."""
    known = sorted(path.name[:4] for path in (_FOLDER / schema).glob("[0-9]*.py"))
    if current is not None and current not in known:
        raise NewerFormat
    return current != known[-1]


def upgrade_script(schema: Schema, current: str | None, dialect: str = "postgresql") -> str:
    """The upgrade as SQL. PostgreSQL's is one transaction, which DuckDB runs too."""
    from alembic import command

    script = io.StringIO()
    config = _config(schema)
    config.output_buffer = script
    config.attributes["dialect"] = dialect
    command.upgrade(config, f"{current}:head" if current else "head", sql=True)
    return script.getvalue()


def upgrade_state(engine: Engine) -> None:
    with engine.begin() as connection:
        current = None
        if inspect(connection).has_table("alembic_version"):
            current = connection.scalar(text("SELECT version_num FROM alembic_version"))
        if is_behind("state", current):
            from alembic import command

            if engine.name == "sqlite":
                # Python's driver would commit each CREATE apart, so a crash could leave half.
                connection.exec_driver_sql("BEGIN")
            config = _config("state")
            config.attributes["connection"] = connection
            command.upgrade(config, "head")


def _config(schema: Schema) -> "Config":
    from alembic.config import Config

    config = Config()
    config.set_main_option("path_separator", "newline")
    for option, path in (("script_location", _FOLDER), ("version_locations", _FOLDER / schema)):
        config.set_main_option(option, str(path).replace("%", "%%"))
    return config
