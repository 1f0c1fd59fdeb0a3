"""The facts that senders report: a record for each call, and an outcome for each task."""

from datetime import datetime
from typing import Annotated

import msgspec

MAX_NAME_LENGTH = 512
MAX_TAGS = 32

# These bounds hold whenever a record is decoded.
Name = Annotated[str, msgspec.Meta(max_length=MAX_NAME_LENGTH)]
Required = Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_NAME_LENGTH)]
Names = Annotated[tuple[Name, ...], msgspec.Meta(max_length=MAX_TAGS)]
Tags = Annotated[dict[Name, Name], msgspec.Meta(max_length=MAX_TAGS)]
Tokens = Annotated[int, msgspec.Meta(ge=0, le=1_000_000_000)]
Seconds = Annotated[float, msgspec.Meta(ge=0, le=30 * 86_400)]
Packed = Annotated[bytes, msgspec.Meta(max_length=1 << 20)]

UNLABELLED = "unlabelled"
"""With a slash and the model after it, the template of a call that has no other."""

CLAMPED = "clamped"
"""Flag: the reported counts were impossible, and were cut down to fit."""

PARTIAL = "partial"
"""Flag: the stream ended early, so the output count is a lower bound."""

ROUGH_OUTPUT = "rough_output"
"""Flag: the sender may overstate the output, so any other copy of the call is believed."""

SPAN = "otlp"
"""The source of a span's record."""

BARE_SPAN = "otlp/"
"""With the span's name after it, the source where a span gives no response id."""

PROXY = "litellm-proxy"
"""The source of what a LiteLLM proxy reports."""


class Record(msgspec.Struct, kw_only=True, omit_defaults=True, gc=False):
    """One call to a model.

    The three input counts are disjoint. A count of `None` was not reported, which is not 0.
    """

    id: Name | None = None
    time: datetime
    """When the request started."""
    provider: Name | None = None
    model: Required
    uncached: Tokens
    cache_read: Tokens | None = None
    cache_write: Tokens | None = None
    cache_write_long: Tokens | None = None
    """The part of `cache_write` that has the long TTL."""
    output: Tokens | None = None
    """Includes reasoning."""

    template: Name | None = None
    conversation: Name | None = None
    task: Name | None = None
    tenant: Name | None = None
    scope: Name | None = None
    """Whatever isolates a cache: a workspace, a platform, a region."""
    source: Name | None = None
    tags: Tags | None = None

    duration: Seconds | None = None
    """Seconds from the start to the last byte."""
    time_to_first_token: Seconds | None = None
    tier: Name | None = None
    """The price tier, if not the standard one: batch, flex, priority, fast or ultrafast."""
    geo: Name | None = None
    """Where the call was pinned to run, if that bears on its price: global, us or regional."""
    response_id: Name | None = None
    miss_reason: Name | None = None
    """The provider's own diagnosis."""
    fixes: Names | None = None
    served_by: Name | None = None
    """The response-cache layer that answered. The counts are then those that it saved."""
    flags: Names | None = None
    fingerprint: Packed | None = None

    @property
    def input(self) -> int:
        return self.uncached + (self.cache_read or 0) + (self.cache_write or 0)


class Outcome(msgspec.Struct, kw_only=True, omit_defaults=True):
    """How a task ended. The latest outcome of a task wins."""

    task: Required
    success: bool
    time: datetime | None = None
