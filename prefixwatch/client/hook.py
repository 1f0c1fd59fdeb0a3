"""How a client is watched."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from prefixwatch.client.export.exporter import Exporter

if TYPE_CHECKING:
    from prefixwatch.client.call import Layer


@dataclass(frozen=True, slots=True)
class Hook:
    exporter: Exporter
    layers: "tuple[Layer, ...]" = ()
    provider: str | None = None
