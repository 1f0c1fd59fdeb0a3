"""The answer to a batch."""

import msgspec


class Rejection(msgspec.Struct):
    index: int
    error: str


class Receipt(msgspec.Struct):
    accepted: int
    duplicates: int
    """Exact repeats of rows that were already stored."""
    rejected: list[Rejection]
