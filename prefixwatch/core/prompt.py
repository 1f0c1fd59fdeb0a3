"""A request as a provider's cache sees it: a run of blocks, some of them marked."""

from enum import IntEnum
from typing import Any

import msgspec

from prefixwatch.core.usage import Json

Path = tuple[str | int, ...]


class Kind(IntEnum):
    """What a block holds. The numbers are stored in fingerprints."""

    TOOL = 0
    SYSTEM = 1
    USER = 2
    ASSISTANT = 3
    TOOL_USE = 4
    TOOL_RESULT = 5
    THINKING = 6
    MEDIA = 7
    LATE_SYSTEM = 8
    """A system or developer message inside the conversation."""


class Block(msgspec.Struct, gc=False):
    kind: Kind
    value: Any
    """A string for plain text, else the block's JSON without its marker."""
    path: Path
    """Where the block stands in the request."""
    message: int = -1
    """The index of its message in the request, or -1 outside the message list."""
    name: str = ""
    """A tool's name."""


class Marker(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """A cache breakpoint at the end of a block."""

    block: int
    long: bool = False
    implicit: bool = False
    """The provider chose the place."""


class Prompt(msgspec.Struct):
    blocks: list[Block] = []
    """In cache order."""
    markers: list[Marker] = []
    params: Json = {}
    """The parameters that the cache depends on."""
    continued: bool = False
    """The start of the prompt is held by the provider, and is not in the request."""

    def add(self, block: Block, marker: object = None) -> None:
        """Append a block, with the provider's marker object if it carries one."""
        self.blocks.append(block)
        if marker is not None:
            self.mark(marker)

    def mark(self, marker: object) -> None:
        """Put the provider's marker object at the end of the last block."""
        if self.blocks:
            self.markers.append(Marker(len(self.blocks) - 1, is_long(marker)))

    def mark_last(self, kinds: frozenset[Kind], options: object) -> None:
        """Place the provider's own marker, on the last block of one of these kinds."""
        for index in range(len(self.blocks) - 1, -1, -1):
            if self.blocks[index].kind in kinds and self.blocks[index].value != "":
                if all(marker.block != index for marker in self.markers):
                    self.markers.append(Marker(index, is_long(options), implicit=True))
                    self.markers.sort(key=lambda marker: marker.block)
                return


def is_long(marker: object) -> bool:
    return isinstance(marker, dict) and marker.get("ttl") in ("1h", "12h")


def without(part: Json, *keys: str) -> Json:
    return {key: value for key, value in part.items() if key not in keys}


def present(**params: Any) -> Json:
    return {name: value for name, value in params.items() if value is not None}
