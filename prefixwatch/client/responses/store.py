"""What the response cache asks of a store."""

from collections.abc import Sequence
from typing import Protocol

import msgspec

from prefixwatch.client.responses.signatures import Crowd


class Meaning(msgspec.Struct, array_like=True, frozen=True):
    """What lets an entry be found by another wording of its question."""

    group: str
    question: str
    vector: bytes
    signature: bytes


class Entry(msgspec.Struct, array_like=True, frozen=True):
    body: bytes
    content_type: str
    exact: str
    meaning: Meaning | None = None


class StoreDown(ConnectionError):
    """The store cannot be reached."""


class Store(Protocol):
    is_remote: bool

    def get(self, keys: Sequence[str]) -> list[Entry | None]: ...

    def put(self, key: str, entry: Entry, seconds: float) -> None:
        """Reading an entry never extends its life."""

    def nearest(self, group: str, signature: bytes, bits: int) -> tuple[list[Entry], Crowd]:
        """A few entries of a group whose signatures differ in no more than so many bits."""

    def claim(self, key: str, token: str, seconds: float) -> str:
        """Take the right to ask the provider, unless it is taken. Gives its holder's token."""

    def release(self, key: str, token: str) -> None: ...

    def purge(self, pattern: str) -> int:
        """Delete the entries whose keys match a glob, and give their number."""
