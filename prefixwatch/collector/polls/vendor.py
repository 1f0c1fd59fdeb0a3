"""What each provider's usage API must tell the poller."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from prefixwatch.core.bucket import Bucket, Provider, Report
from prefixwatch.core.usage import Json


@dataclass(frozen=True)
class Query:
    path: str
    params: Mapping[str, Any]
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Vendor:
    name: Provider
    title: str
    key_variable: str
    credentials: Callable[[str], dict[str, str]]
    """The headers that carry an admin key."""
    starting: Callable[[int], dict[str, Any]]
    """The parameters that ask for the buckets from a time on."""
    queries: Mapping[Report, Query]
    read_bucket: Callable[[Report, Json], Bucket]
    """Raises `BadRow`."""
    premiums: Mapping[str, Query] = field(default_factory=dict)
    """By the label of a line: a query for the usage that this label makes dearer, where the
    usage query cannot group by it."""
