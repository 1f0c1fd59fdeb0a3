"""Changes to a request in each wire format: markers, system text, and text at the end."""

from collections.abc import Sequence
from typing import Any

from prefixwatch.core.prompt import Block, Kind, Path
from prefixwatch.core.usage import Json, dig

_TOOL_TRAFFIC = ("tool_use", "tool_result")


class Draft:
    """A request under edit. It copies what it changes, and shares the rest with the original."""

    def __init__(self, request: Json) -> None:
        self.request = dict(request)
        self._own: dict[int, Any] = {}

    def at(self, path: Path) -> Any:
        """The dict or list at a path, free to be changed."""
        node: Any = self.request
        for step in path:
            if id(node[step]) not in self._own:
                node[step] = dict(node[step]) if isinstance(node[step], dict) else list(node[step])
                self._own[id(node[step])] = node[step]
            node = node[step]
        return node

    def get(self, path: Path) -> Any:
        node: Any = self.request
        for step in path:
            node = node[step]
        return node

    def put(self, path: Path, value: Any) -> None:
        self.at(path[:-1])[path[-1]] = value


class Editor:
    """Anthropic Messages, which the other formats resemble.

    An edit may shift the paths of later blocks, so a series of them must run backwards.
    """

    messages = "messages"
    marker_keys: tuple[str, ...] = ("cache_control",)
    _markable: tuple[str, ...] = ("text", "image", "document", "search_result", *_TOOL_TRAFFIC)

    def text(self, text: str) -> Json:
        return {"type": "text", "text": text}

    def can_mark(self, block: Block) -> bool:
        if isinstance(block.value, str):
            return block.kind is not Kind.THINKING and bool(block.value) > block.value.isspace()
        return block.kind is Kind.TOOL or dig(block.value, "type") in self._markable

    def mark(self, draft: Draft, block: Block, long: bool) -> None:
        marker = {"type": "ephemeral", "ttl": "1h"} if long else {"type": "ephemeral"}
        draft.at(self.part(draft, block.path))["cache_control"] = marker

    def unmark(self, draft: Draft, block: Block) -> bool:
        """False if the marker is kept in a place that is not known."""
        for path in (block.path, block.path[:2]):
            if isinstance(draft.get(path), dict) and self._strip(draft, path):
                return True
        inner = dig(draft.get(block.path), "content")
        places = range(len(inner) if isinstance(inner, list) else 0)
        return sum(self._strip(draft, (*block.path, "content", at)) for at in places) > 0

    def drop_implicit(self, draft: Draft) -> None:
        draft.request.pop("cache_control", None)

    def put_text(self, draft: Draft, block: Block, text: str) -> None:
        is_bare = isinstance(draft.get(block.path), str)
        draft.put(block.path if is_bare else (*block.path, "text"), text)

    def split(self, draft: Draft, block: Block, at: int) -> None:
        """Make two blocks of one. The second keeps the marker."""
        *parts, index = path = self.part(draft, block.path)
        draft.at(path)["text"] = block.value[at:]
        draft.at(tuple(parts)).insert(index, self.text(block.value[:at]))

    def set_system(self, draft: Draft, blocks: Sequence[Block], texts: Sequence[str]) -> None:
        """Put unmarked texts in the place of the system blocks."""
        draft.request["system"] = [self.text(text) for text in texts]

    def can_append(self, request: Json) -> bool:
        """Not after the start of an answer, which the model is to carry on."""
        messages = request.get(self.messages)
        return bool(messages) and dig(messages[-1], "role") not in ("assistant", "model")  # type: ignore[index]

    def append(self, draft: Draft, text: str, role: str) -> None:
        """Add text to the end, in the last message if that has the same role."""
        messages = draft.at((self.messages,))
        path = (self.messages, len(messages) - 1, "content")
        if messages[-1].get("role") in (role, "system"):
            self.part(draft, path)
            draft.at(path).append(self.text(text))
        else:
            messages.append({"role": role, "content": text})

    def part(self, draft: Draft, path: Path) -> Path:
        """The path of a block's own object. A bare string is made into one."""
        if isinstance(text := draft.get(path), str):
            draft.put(path, [self.text(text)])
            return (*path, 0)
        return path

    def _strip(self, draft: Draft, path: Path) -> bool:
        keys = [key for key in self.marker_keys if dig(draft.get(path), key)]
        for key in keys:
            del draft.at(path)[key]
        return bool(keys)


class ConverseEditor(Editor):
    marker_keys = ()

    def text(self, text: str) -> Json:
        return {"text": text}

    def can_mark(self, block: Block) -> bool:
        if isinstance(block.value, str):
            return super().can_mark(block)
        return any(field in block.value for field in ("toolSpec", "toolUse", "toolResult", "image"))

    def mark(self, draft: Draft, block: Block, long: bool) -> None:
        point = {"type": "default", "ttl": "1h"} if long else {"type": "default"}
        draft.at(block.path[:-1]).insert(int(block.path[-1]) + 1, {"cachePoint": point})

    def unmark(self, draft: Draft, block: Block) -> bool:
        parts, after = draft.at(block.path[:-1]), int(block.path[-1]) + 1
        return after < len(parts) and "cachePoint" in parts[after] and bool(parts.pop(after))


class NovaEditor(ConverseEditor):
    def can_mark(self, block: Block) -> bool:
        return isinstance(block.value, str) and super().can_mark(block)


class ChatEditor(Editor):
    """OpenAI Chat with Anthropic's markers, as routers take them for Claude."""

    marker_keys: tuple[str, ...] = ("prompt_cache_breakpoint", "cache_control")
    _markable: tuple[str, ...] = ("image_url",)

    def set_system(self, draft: Draft, blocks: Sequence[Block], texts: Sequence[str]) -> None:
        messages = draft.at((self.messages,))
        first, last = blocks[0].message, blocks[-1].message
        kept = {key: value for key, value in messages[first].items() if key not in self.marker_keys}
        content = texts[0] if len(texts) == 1 else [self.text(text) for text in texts]
        messages[first : last + 1] = [kept | {"content": content}]


class PlainChatEditor(ChatEditor):
    """For hosts whose chat templates may take nothing but strings."""

    def append(self, draft: Draft, text: str, role: str) -> None:
        last = draft.at((self.messages, -1))
        if last.get("role") == role and isinstance(last.get("content"), str):
            last["content"] += f"\n\n{text}"
        else:
            super().append(draft, text, role)


class BreakpointEditor(ChatEditor):
    """OpenAI Chat with OpenAI's own breakpoints."""

    def can_mark(self, block: Block) -> bool:
        is_input = block.kind not in (Kind.TOOL, Kind.ASSISTANT) and block.message >= 0
        return is_input and super().can_mark(block)

    def mark(self, draft: Draft, block: Block, long: bool) -> None:
        marker = {"mode": "explicit", "ttl": "12h"} if long else {"mode": "explicit"}
        draft.at(self.part(draft, block.path))["prompt_cache_breakpoint"] = marker

    def drop_implicit(self, draft: Draft) -> None:
        options = draft.request.get("prompt_cache_options") or {}
        draft.request["prompt_cache_options"] = options | {"mode": "explicit"}


class ResponsesEditor(BreakpointEditor):
    messages = "input"
    _markable = ("input_image", "input_file")

    def text(self, text: str) -> Json:
        return {"type": "input_text", "text": text}

    def set_system(self, draft: Draft, blocks: Sequence[Block], texts: Sequence[str]) -> None:
        if blocks[0].message >= 0:
            super().set_system(draft, blocks, texts)
            return
        draft.request["instructions"] = "\n\n".join(texts)
        if blocks[-1].message >= 0:
            del draft.at(("input",))[: blocks[-1].message + 1]

    def can_append(self, request: Json) -> bool:
        return isinstance(request.get("input"), str) or super().can_append(request)

    def append(self, draft: Draft, text: str, role: str) -> None:
        self.items(draft)
        super().append(draft, text, role)

    def part(self, draft: Draft, path: Path) -> Path:
        if path == ("input",):
            self.items(draft)
            path = ("input", 0, "content")
        return super().part(draft, path)

    def items(self, draft: Draft) -> list[Json]:
        if isinstance(text := draft.request["input"], str):
            draft.request["input"] = [{"role": "user", "content": text}]
        return draft.at(("input",))  # type: ignore[no-any-return]


class GeminiEditor(Editor):
    messages = "contents"
    marker_keys = ()

    def text(self, text: str) -> Json:
        return {"text": text}

    def set_system(self, draft: Draft, blocks: Sequence[Block], texts: Sequence[str]) -> None:
        path = blocks[0].path[:1]
        if isinstance(draft.get(path), str):
            draft.put(path, "\n\n".join(texts))
        else:
            draft.put((*path, "parts"), [self.text(text) for text in texts])

    def append(self, draft: Draft, text: str, role: str) -> None:
        contents = draft.at((self.messages,))
        parts = contents[-1].get("parts") or ()
        # A turn of function responses may hold nothing else.
        if any(part.get("functionResponse") or part.get("function_response") for part in parts):
            contents.append({"role": role, "parts": [self.text(text)]})
        else:
            draft.put((self.messages, -1, "parts"), [*parts, self.text(text)])
