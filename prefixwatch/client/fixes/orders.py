"""Learns whether the order of tools, or of JSON keys, varies."""

from msgspec.json import decode

from prefixwatch.client.fixes import ordering
from prefixwatch.client.fixes.view import View, encode, forget_oldest
from prefixwatch.client.fixes.view import encode_sorted as canonical
from prefixwatch.core.usage import Json

_FEW_SETS = 8


class Orders:
    def __init__(self) -> None:
        self.tools_vary = self.history_varies = False
        self.varying: set[str] = set()
        """The tools that come and go, or whose definitions change."""
        self.held: dict[str, tuple[int, Json]] = {}
        """By name, the shape of each tool whose keys move, and the serialisation to send."""
        self._latest: dict[str, tuple[int, bytes]] | None = None
        self._orders: dict[frozenset[str], tuple[str, ...]] = {}
        self._digests: dict[int, None] = {}
        self._shapes: dict[int, None] = {}

    def observe(self, view: View) -> None:
        latest, tools = self._latest, {}
        for (digest, _, _), tool in zip(view.measures[: view.tools], view.blocks, strict=False):
            old = latest.get(tool.name) if latest else None
            tools[tool.name] = old if old and old[0] == digest else (digest, encode(tool.value))
            if old and old[0] != digest:
                self._compare(tool.name, old[1], tool.value)
        if latest is not None and list(tools) != list(latest):
            if len(self.varying) < 10_000:
                self.varying |= tools.keys() ^ latest.keys()
            common = [name for name in tools if name in latest]
            # A few sets of tools, each in its own stable order, are left so.
            for order in (tuple(latest), tuple(tools)) if not self.tools_vary else ():
                self.tools_vary |= self._orders.setdefault(frozenset(order), order) != order
            is_reordered = common != [name for name in latest if name in tools]
            self.tools_vary |= is_reordered and len(self._orders) > _FEW_SETS
            forget_oldest(self._orders, 256)
        self._latest = tools
        if not self.history_varies:
            self._observe_history(view)

    def hold(self, name: str, value: Json) -> None:
        self.held[name] = shape_of(value), value
        forget_oldest(self.held, 2000)

    def with_held_keys(self, view: View) -> View:
        values = {}
        for at, tool in enumerate(view.blocks[: view.tools] if self.held else ()):
            if tool.name not in self.held:
                continue
            shape, value = self.held[tool.name]
            if canonical(value) == canonical(tool.value) or shape == shape_of(tool.value):
                values[at] = value
        changed = {at: v for at, v in values.items() if encode(v) != encode(view.blocks[at].value)}
        view = ordering.with_values(view, changed)
        return ordering.with_sorted_history(view) if self.history_varies else view

    def _compare(self, name: str, old: bytes, value: Json) -> None:
        held = self.held.get(name)
        if held and canonical(held[1]) == canonical(value):
            return
        shape = shape_of(value)
        if held and held[0] == shape:
            return
        earlier = decode(old)
        if shape_of(earlier) == shape:
            self.hold(name, ordering.normalised(earlier))
        else:
            self.varying.add(name)

    def _observe_history(self, view: View) -> None:
        digests = self._digests
        shapes: dict[int, None] = {}
        for digest, _, block in view.measures[view.static :]:
            if digest not in digests and ordering.is_tool_traffic(block):
                shapes[shape := hash(canonical(block.value))] = digests[digest] = None
                self.history_varies |= shape in self._shapes
        self._shapes |= shapes
        if len(digests) > 20_000:
            self._digests, self._shapes = {}, {}


def shape_of(tool: Json) -> int:
    """Equal for definitions that differ only in order."""
    return hash(canonical(ordering.normalised(tool)))
