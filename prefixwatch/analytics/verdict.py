"""The one row that analysis leaves for each call."""

import msgspec

from prefixwatch.core.causes import Cause
from prefixwatch.core.plan import HOLDOUT


class Verdict(msgspec.Struct, gc=False):
    """A row of the `verdicts` table, in its order. Money is in picodollars."""

    time: int
    digest: int
    template: str
    provider: str
    model: str
    scope: str
    source: str
    tags: str
    served_by: str
    fixes: str
    conversation: str
    task: str
    tenant: str
    task_key: int
    uncached: int
    cache_read: int | None
    cache_write: int
    output: int

    priced: bool = False
    uncached_cost: int = 0
    read_cost: int = 0
    write_cost: int = 0
    output_cost: int = 0
    plain_cost: int = 0
    """What the input would have cost with no caching."""

    prefix_stable: bool | None = None
    static_stable: bool | None = None

    unread_short: int = 0
    """Written tokens that nothing has read. They are waste once their TTL has run out."""
    unread_long: int = 0
    unread_short_cost: int = 0
    unread_long_cost: int = 0
    short_ttl: int = 0
    expires: int = 0
    """When the last of the unread tokens expires."""
    estimated: bool = False
    """The write was followed by counts alone."""

    judged: bool = False
    """It reports reads, is long enough to cache, and is not its template's first in an hour."""
    cause: str = ""
    """The cause of most of its missed tokens. `misses` has a row for each cause."""
    place: str = ""
    lost_tokens: int = 0
    lost_cost: int = 0
    opens: bool = False
    """It wrote new text that goes on from no earlier call."""
    followed: bool = False
    """It opens, and a later call went on from it."""
    write_premium: int = 0
    """What a written token cost above the input rate."""
    read_discount: int = 0
    """What a read token costs below the input rate."""


class Miss(msgspec.Struct, gc=False):
    """One cause's part in what a call missed."""

    cause: Cause
    place: str
    tokens: int
    telling: bool = True
    """Neither a first use nor the wake of a single deploy would account for it."""
    cost: int = 0


def is_held_out(fixes: str | None) -> bool:
    """From a call's fixes as they are stored, in JSON."""
    return f'"{HOLDOUT}"' in (fixes or "")
