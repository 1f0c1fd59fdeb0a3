"""What each wire format provides."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from prefixwatch.core.prompt import Prompt
from prefixwatch.core.usage import Json, Reply, Usage


@dataclass(frozen=True, slots=True)
class WireFormat:
    name: str
    """The value of a record's `api`."""
    aliases: tuple[str, ...]
    path: re.Pattern[str]
    read_usage: Callable[[Json], Usage | None]
    """Reads the provider's usage object."""
    read_reply: Callable[[list[Json]], Reply | None]
    """Reads a whole response, or the events of a stream."""
    read_prompt: Callable[[Json], Prompt]
