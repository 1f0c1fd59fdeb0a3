"""Where imports and pulls send what they read."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from prefixwatch.collector.receipt import Receipt


class Destination(Protocol):
    """A running service, or the data folder."""

    def send(self, route: str, body: bytes) -> Receipt: ...

    def read_cursors(self, names: Sequence[str]) -> Mapping[str, str]: ...

    def write_cursors(self, values: Mapping[str, str]) -> None: ...
