"""Connects to PostgreSQL, and has it hold any text that SQLite does."""

import re
from typing import Any

from psycopg.abc import Buffer
from psycopg.types.string import StrDumperUnknown, TextLoader
from sqlalchemy import Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from prefixwatch.store.errors import StoreError

# A machine that vanishes closes no connection. These have both ends notice within about 30 s:
# keep-alives on an idle connection, and the user timeout on one with data under way.
_KEEP_ALIVE = {
    "connect_timeout": 10,
    "keepalives_idle": 15,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
    "options": "-c tcp_keepalives_idle=15 -c tcp_keepalives_interval=5 -c tcp_keepalives_count=3"
    " -c tcp_user_timeout=30000",
}

# A sender's label may hold NUL, and PostgreSQL's text may not. U+FFFF, which Unicode sets aside
# for such uses, escapes it.
_ESCAPES = str.maketrans({"\0": "\uffff0", "\uffff": "\uffff\uffff"})
_ESCAPED = re.compile("\uffff([0\uffff])")


class _Escaping(StrDumperUnknown):
    def dump(self, obj: str) -> Buffer | None:
        return super().dump(obj.translate(_ESCAPES))


class _Unescaping(TextLoader):
    def load(self, data: Buffer) -> bytes | str:
        text = super().load(data)
        if isinstance(text, bytes):
            return text
        return _ESCAPED.sub(lambda found: found[1].replace("0", "\0"), text)


def postgres_engine(url: str) -> Engine:
    try:
        parsed = make_url(url).set(drivername="postgresql+psycopg")
    except (ArgumentError, ValueError):
        raise StoreError(
            "`postgres_url` must read like postgresql://user:password@host/name"
        ) from None
    if "@" in (parsed.host or ""):  # It starts with the password's end, which errors would quote.
        raise StoreError("write an @ in the password of `postgres_url` as %40")
    options = {name: value for name, value in _KEEP_ALIVE.items() if name not in parsed.query}
    engine = create_engine(parsed, pool_pre_ping=True, connect_args=options)
    event.listen(engine, "connect", _escape_text)
    return engine


def _escape_text(connection: Any, _: object) -> None:
    connection.adapters.register_dumper(str, _Escaping)
    for kind in ("text", "varchar"):
        connection.adapters.register_loader(kind, _Unescaping)
