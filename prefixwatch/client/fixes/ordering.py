"""Pure rewrites of order: of tools, and of the keys in their definitions and in old tool calls."""

from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import groupby, islice, permutations
from typing import Any

from prefixwatch.client.fixes.view import View
from prefixwatch.core.prompt import Block, Kind, without
from prefixwatch.core.usage import Json
from prefixwatch.core.wire.editing import Draft
from prefixwatch.core.wire.openai import MARKER_KEYS

_MAX_ORDERS = 720
_SCHEMA_MAPS = ("properties", "$defs", "definitions")


def with_sorted_tools(view: View, varying: Collection[str]) -> View:
    """By name, with those last that come and go. Markers stay in their places."""
    draft, is_changed = Draft(view.request), False
    for _, group in groupby(view.blocks[: view.tools], lambda block: block.path[:-1]):
        slots = list(group)
        ordered = sorted(slots, key=lambda block: (block.name in varying, block.name))
        for slot, tool in zip(slots, ordered, strict=True):
            if slot is not tool:
                _put(draft, slot, tool.value)
                is_changed = True
    return view.after(draft) if is_changed else view


def with_values(view: View, values: Mapping[int, Json]) -> View:
    """Other serialisations of some blocks, by index."""
    draft = Draft(view.request)
    for at, value in values.items():
        _put(draft, view.blocks[at], value)
    return view.after(draft) if values else view


def with_sorted_history(view: View) -> View:
    draft, is_changed = Draft(view.request), False
    for block in view.blocks[view.static :]:
        if is_tool_traffic(block):
            draft.put(block.path, _sorted(draft.get(block.path), ()))
            is_changed = True
    return view.after(draft) if is_changed else view


def is_tool_traffic(block: Block) -> bool:
    return block.kind in (Kind.TOOL_USE, Kind.TOOL_RESULT) and isinstance(block.value, dict)


def normalised(tool: Json) -> Json:
    """Keys sorted, but for the properties of schemas, whose order steers the model's output."""
    return _sorted(tool, ("properties",))  # type: ignore[no-any-return]


def serialisation(tool: Json, is_wanted: Callable[[Json], bool]) -> Json | None:
    """The order of keys that another process sent, found again from its hash."""
    orders = (order for base in (tool, normalised(tool)) for order in _orders(base))
    return next(filter(is_wanted, orders), None)


def _orders(tool: Json) -> Iterator[Json]:
    """The tool with each order of its outermost properties."""
    path: tuple[str, ...] = ()
    node = tool
    while not isinstance(node.get("properties"), dict):
        inner = next((key for key, value in node.items() if _holds_schema(value)), None)
        if inner is None:
            yield tool
            return
        path, node = (*path, inner), node[inner]
    for order in islice(permutations(node["properties"].items()), _MAX_ORDERS):
        draft = Draft(tool)
        draft.put((*path, "properties"), dict(order))
        yield draft.request


def _holds_schema(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    return "properties" in value or any(map(_holds_schema, value.values()))


def _sorted(value: Any, keeping: tuple[str, ...], parent: str = "") -> Any:
    if isinstance(value, list | tuple):
        return [_sorted(item, keeping) for item in value]
    if not isinstance(value, dict):
        return value
    keys = value if parent in keeping else sorted(value, key=str)
    # The keys of a schema's map are names, so one called "properties" is no keyword.
    is_map = parent in _SCHEMA_MAPS
    result = {key: _sorted(value[key], keeping, "" if is_map else key) for key in keys}
    if keeping and not is_map and isinstance(result.get("required"), list):
        result["required"] = sorted(result["required"], key=str)
    return result


def _put(draft: Draft, slot: Block, value: Json) -> None:
    old = draft.get(slot.path)
    markers = {key: old[key] for key in MARKER_KEYS if key in old}
    draft.put(slot.path, without(value, *MARKER_KEYS) | markers)
