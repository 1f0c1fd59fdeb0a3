"""What a service leaves in its data folder, so that the folder's owner can reach it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from prefixwatch.store.errors import StoreError

_FILE = "service-address"


class Address(NamedTuple):
    url: str
    token: str | None
    """Has every right, until the service stops."""


@contextmanager
def announced(folder: Path, address: Address) -> Iterator[None]:
    path = folder / _FILE
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        withdraw(folder)
        path.touch(0o600)
        path.write_text(f"{address.url} {address.token}\n")
    except OSError as error:
        raise StoreError(f"cannot write to {folder}: {error.strerror}") from None
    try:
        yield
    finally:
        withdraw(folder)


def address_in(folder: Path) -> Address | None:
    try:
        line = (folder / _FILE).read_text()
    except OSError:  # Opening the folder says what is wrong with it.
        return None
    return Address(*line.split()) if line.endswith("\n") else None


def withdraw(folder: Path) -> None:
    (folder / _FILE).unlink(missing_ok=True)
