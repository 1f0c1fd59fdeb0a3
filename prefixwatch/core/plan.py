"""The names of the fixes, and the plan in which the service recommends them. It holds no text."""

from enum import StrEnum, auto

import msgspec
from xxhash import xxh32_intdigest


class Fix(StrEnum):
    MARKERS = auto()
    TTL = auto()
    SPLIT = auto()
    TOOL_ORDER = auto()
    KEY_ORDER = auto()
    AFFINITY = auto()
    RELOCATE = auto()
    STAGGER = auto()


REWRITES = frozenset({Fix.TOOL_ORDER, Fix.KEY_ORDER, Fix.SPLIT, Fix.RELOCATE})
"""The fixes that change text or its order, and so cannot come and go under bound thinking."""

HOLDOUT = "holdout"
"""Stands in a record's `fixes` when its conversation was left untouched on purpose."""

TREATED = "treated"
"""Stands in the `fixes` of the other records of a client that has a holdout."""


class Advice(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a client would learn about a template from its first calls."""

    template: str = ""
    key: int = 0
    """Names the key of the hashes below."""
    fixes: frozenset[str] = frozenset()
    withdrawn: frozenset[str] = frozenset()
    """Fixes that the holdout shows to cost money."""
    lines: tuple[bytes, ...] = ()
    """Hashes of the static system lines that are not blank. Between two runs, the text varies."""
    changing: tuple[int, ...] = ()
    """The gaps between those runs that change within a conversation."""
    tools: dict[int, bytes] = {}
    """By `tool_key`, each static tool's shape and hash in the serialisation to keep."""
    has_turns: bool = False
    """Later calls repeat the messages of earlier ones."""
    is_unread: bool = False
    """The app's markers on new text are not read."""
    is_shared: bool = False
    """The static prefix recurs, as far as the fixes above are applied."""


class Plan(msgspec.Struct, frozen=True):
    advice: tuple[Advice, ...] = ()


def tool_key(name: str) -> int:
    return xxh32_intdigest(name[:128].encode(errors="replace"))
