"""Creates, recognises and revokes tokens, and the sessions that are opened with them."""

import asyncio
import secrets
from hashlib import sha256
from typing import Any, Literal, NamedTuple

from sqlalchemy import Engine, select
from sqlalchemy.exc import IntegrityError

from prefixwatch.core.clock import DAY, SECOND, Clock, to_datetime
from prefixwatch.service.settings.access import Access
from prefixwatch.store.tables.access import sessions, tokens

Scope = Literal["ingest", "read", "admin"]

SESSION_LENGTH = 7 * DAY

_REMEMBERED = 2 * SECOND
"""How long a replica goes on trusting a secret that was revoked through another."""


class Grant(NamedTuple):
    name: str
    scope: Scope

    def allows(self, need: str) -> bool:
        return self.scope in (need, "admin")


OWNER = Grant("owner", "admin")
"""Whoever can read the data folder, or reach a service that needs no tokens."""


class NameTaken(Exception):
    pass


def new_secret() -> str:
    return f"pw_{secrets.token_urlsafe(32)}"


def _digest(secret: str) -> str:
    # A secret has 256 random bits, so a slow hash would add nothing.
    return sha256(secret.encode()).hexdigest()


class Keyring:
    def __init__(
        self, state: Engine, settings: Access, clock: Clock, owner_token: str | None = None
    ) -> None:
        self._state = state
        self._clock = clock
        # Weakest last, so that a secret which is set twice has the lesser rights.
        configured: dict[Scope, Any] = {
            "admin": settings.admin_token,
            "read": settings.read_token,
            "ingest": settings.ingest_token,
        }
        self._fixed = {
            _digest(secret.get_secret_value()): Grant(f"PREFIXWATCH_{scope.upper()}_TOKEN", scope)
            for scope, secret in configured.items()
            if secret
        }
        if owner_token:
            self._fixed[_digest(owner_token)] = OWNER
        self._lookups: dict[str, tuple[int, asyncio.Future[Grant | None]]] = {}

    async def grant_of(self, secret: str) -> Grant | None:
        """The rights of a token or a session. Concurrent requests share one query."""
        digest = _digest(secret)
        if digest in self._fixed:
            return self._fixed[digest]
        now = self._clock()
        since, lookup = self._lookups.get(digest, (now, None))
        if lookup is None or not since <= now < since + _REMEMBERED:
            lookup = asyncio.ensure_future(asyncio.to_thread(self._look_up, digest))
            self._lookups[digest] = (now, lookup)
        grant = None
        try:
            grant = await asyncio.shield(lookup)
        finally:
            if grant is None:
                self._lookups.pop(digest, None)
        return grant

    def create(self, name: str, scope: Scope) -> str:
        secret = new_secret()
        row = {"name": name, "digest": _digest(secret), "scope": scope, "created": self._clock()}
        try:
            with self._state.begin() as connection:
                connection.execute(tokens.insert().values(row))
        except IntegrityError:
            raise NameTaken(
                f"a token named {name} exists: revoke it, or use another name"
            ) from None
        return secret

    def listing(self) -> list[dict[str, Any]]:
        """Tokens from the settings have no time of creation."""
        with self._state.connect() as connection:
            stored = connection.execute(select(tokens).order_by(tokens.c.name)).all()
        fixed = [grant for grant in self._fixed.values() if grant is not OWNER]
        return [
            *(
                {"name": t.name, "scope": t.scope, "created": to_datetime(t.created)}
                for t in stored
            ),
            *({"name": name, "scope": scope, "created": None} for name, scope in fixed),
        ]

    def revoke(self, name: str) -> bool:
        """The token's sessions end with it. False if there is no such token."""
        with self._state.begin() as connection:
            found = connection.execute(tokens.delete().where(tokens.c.name == name)).rowcount
        self._lookups.clear()
        return bool(found)

    def open_session(self, token: str) -> str | None:
        """A secret for a browser to keep in the token's place. `None` if the token cannot read."""
        grant = self._token(_digest(token))
        if grant is None or not grant.allows("read"):
            return None
        secret, now = new_secret(), self._clock()
        with self._state.begin() as connection:
            connection.execute(sessions.delete().where(sessions.c.expires <= now))
            connection.execute(
                sessions.insert().values(
                    digest=_digest(secret),
                    token_digest=_digest(token),
                    expires=now + SESSION_LENGTH,
                )
            )
        return secret

    def close_session(self, secret: str) -> None:
        with self._state.begin() as connection:
            connection.execute(sessions.delete().where(sessions.c.digest == _digest(secret)))
        self._lookups.pop(_digest(secret), None)

    def _look_up(self, digest: str) -> Grant | None:
        is_open = (sessions.c.digest == digest) & (sessions.c.expires > self._clock())
        with self._state.connect() as connection:
            opened_with = connection.scalar(select(sessions.c.token_digest).where(is_open))
        return self._token(opened_with or digest)

    def _token(self, digest: str) -> Grant | None:
        if digest in self._fixed:
            return self._fixed[digest]
        query = select(tokens.c.name, tokens.c.scope).where(tokens.c.digest == digest)
        with self._state.connect() as connection:
            row = connection.execute(query).first()
        return Grant(*row) if row else None
